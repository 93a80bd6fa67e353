#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "common/plan/border.h"
#include "kernels/cpu/padded_rows.h"

namespace sluice::cpu {

enum class Reading { kSamples, kKeys };  // Samples of any type can be read as floats.

// The rows under a window that goes down a tile. Long rows
// that need no conversion are read where they lie, and only their ends are copied, with the border.
template <class T, Reading kReading = Reading::kSamples>
class WindowRows {
 public:
  // Borrows `padded`.
  WindowRows(const PaddedTile& padded, const Rect& tile, int rows)
      : padded_(padded),
        halo_(padded.rect.width - tile.width),
        ring_(rows, padded.samples(), padded.image.checkpoint,
              Samples(std::max(0, -padded.rect.x), padded.image.shape)),
        rows_(rows) {
    const Shape& shape = padded.image.shape;
    const int least = RoundUp(DivideUp<int>(kSlack, shape.channels), kCacheLine / sizeof(T));
    const auto end = [&](int outside) { return outside <= 0 ? 0 : RoundUp(outside, least); };
    const int left = end(-padded.rect.x);
    const int right = end(padded.rect.x + padded.rect.width - shape.width);
    const int middle = tile.width - left - right;
    if (!IsAsStored(rows) || middle <= 2 * halo_ ||
        Samples(middle - 2 * halo_, shape) * sizeof(T) < kLeastBytes) {
      spans_ = {{0, tile.width, false}};
      return;
    }
    spans_ = {{0, left, false}, {left, middle, true}, {left + middle, right, false}};
    std::erase_if(spans_, [](const Span& span) { return span.width == 0; });
  }

  // Moves to the rows from `first`, as RowRing does. For each span of the tile's columns, from left
  // to right, it calls `work(rows, at, count)`, where `at` is the first of `count` samples.
  template <class Work>
  void MoveTo(int first, int end, const Work& work) {
    const auto copies = ring_.MoveTo(first, end, [&](int row, T* out) {
      for (const Span& span : spans_) {
        if (!span.in_place) Copy(span, row, out);
      }
    });
    for (const Span& span : spans_) {
      const std::size_t at = Samples(span.x, padded_.image.shape);
      for (int i = 0; i < std::ssize(rows_); ++i) {
        rows_[i] = span.in_place ? InImage(span.x, std::min(first + i, end - 1)) : copies[i] + at;
      }
      work(std::span<const T* const>(rows_), at, Samples(span.width, padded_.image.shape));
    }
  }

  // Of the rows that it has read as keys.
  [[nodiscard]] int last_with_nan() const { return last_with_nan_; }

 private:
  static constexpr std::size_t kLeastBytes = 1536;  // Fewer are quicker to copy than to split.

  struct Span {
    int x;
    int width;
    bool in_place;
  };

  [[nodiscard]] bool IsAsStored(int rows) const {
    const auto& [image, sampling, rect] = padded_;
    const bool has_constant_rows = sampling.border == Border::kConstant &&
                                   (rect.y < 0 || rect.y + rect.height > image.shape.height);
    // At such a stride, all rows compete for the same few places in the cache.
    const bool collide = image.stride % 2048 == 0 && rows > 5;
    const bool alike = kReading == Reading::kKeys ? BitsOfKey(0, image.shape.type) == 0
                                                  : SampleBytes(image.shape.type) == sizeof(T);
    return alike && !sampling.premultiply && !has_constant_rows && !collide;
  }

  void Copy(const Span& span, int row, T* out) {
    const auto& [image, sampling, rect] = padded_;
    out += Samples(span.x, image.shape);
    if constexpr (std::is_same_v<T, float>) {
      LoadRow(image, sampling, rect.x + span.x, rect.y + row, span.width + halo_, out);
    } else if constexpr (kReading == Reading::kKeys) {
      if (LoadKeys(image, sampling, rect.x + span.x, rect.y + row, span.width + halo_,
                   reinterpret_cast<std::byte*>(out)))
        last_with_nan_ = row;
    } else {
      LoadSamples(image, sampling, rect.x + span.x, rect.y + row, span.width + halo_,
                  reinterpret_cast<std::byte*>(out));
    }
  }

  [[nodiscard]] const T* InImage(int x, int row) const {
    const auto& [image, sampling, rect] = padded_;
    return reinterpret_cast<const T*>(
        image.At(rect.x + x, BorderIndex(rect.y + row, image.shape.height, sampling.border)));
  }

  const PaddedTile& padded_;
  int halo_;
  int last_with_nan_ = -1;
  RowRing<T> ring_;
  std::vector<const T*> rows_;
  std::vector<Span> spans_;
};

}  // namespace sluice::cpu
