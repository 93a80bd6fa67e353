#pragma once

#include <algorithm>
#include <cstddef>

#include "common/plan/geometry.h"
#include "sluice/image.h"

// For files that store a page row after row, uncompressed. A run is pixels that are adjacent there.
namespace sluice::codecs {

// Calls `body(first, rows)` for each run of a piece of a page that is `width` wide. `first` counts
// the page's pixels, and `rows` is a part of `pixels` that is small enough to copy.
template <class Body>
void ForEachRun(const Rect& piece, int width, const ImageView& pixels, const Body& body) {
  constexpr std::size_t kRunBytes = 8 << 20;
  const std::size_t fitting = std::max<std::size_t>(1, kRunBytes / pixels.shape.row_bytes());
  const int most = piece.width == width ? static_cast<int>(fitting) : 1;
  ImageView rows{pixels.data, pixels.shape, pixels.stride()};
  for (int y = 0; y < piece.height; y += rows.shape.height) {
    rows.data = pixels.data + y * pixels.stride();
    rows.shape.height = std::min(most, piece.height - y);
    body(static_cast<std::size_t>(piece.y + y) * width + piece.x, rows);
  }
}

// Calls `body(data, first, count)` for the pixels between one padding and the next.
template <class Body>
void ForEachPackedPart(const ImageView& rows, const Body& body) {
  if (ConstImageView(rows).packed()) return body(rows.data, std::size_t{0}, rows.shape.pixels());
  const std::size_t width = rows.shape.width;
  for (int y = 0; y < rows.shape.height; ++y) body(rows.data + y * rows.stride(), y * width, width);
}

// Of planes of `size` that lie end to end, calls `body(plane, first, count)` for each one's share
// of a stretch.
template <class Body>
void ForEachPlaneIn(std::size_t first, std::size_t count, std::size_t size, const Body& body) {
  for (const std::size_t end = first + count; first < end;) {
    const std::size_t share = std::min(end - first, size - first % size);
    body(first / size, first % size, share);
    first += share;
  }
}

}  // namespace sluice::codecs
