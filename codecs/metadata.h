#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codecs/tags.h"
#include "common/plan/channel_layout.h"
#include "sluice/image.h"

namespace sluice::codecs {

using Warnings = std::vector<std::string>;

// In pixels an inch, or only their ratio.
struct Resolution {
  double x = 0;
  double y = 0;
  bool absolute = true;

  static constexpr double kMetresInInch = 0.0254;
  static Resolution PerMetre(double across, double down) {
    return {across * kMetresInInch, down * kMetresInInch};
  }
  // As PNG and BMP store `x` or `y`.
  static std::uint32_t InMetres(double density) {
    return static_cast<std::uint32_t>(std::lround(std::clamp(density / kMetresInInch, 1.0, 2e9)));
  }
};

// Each of these is what only a file of its own format can hold.
struct PngChunks {
  std::string text;  // Whole chunks, one after another.
  std::string colour;
  bool unlike_srgb = false;
};

struct TiffParts {
  Directory tags;
  bool planar = false;
  bool premultiplied = false;  // In the file. The decoded pixels are not.
  bool calibrated = false;     // Its resolution is a specimen's scale, not a size to print at.
};

struct FitsHeader {
  using Cards = std::vector<std::string>;  // Without those that describe the samples.
  Cards cards;
  std::optional<Cards> primary;  // Where the image lies in an extension.
};

// What travels from a file to its result, besides the pixels.
struct Metadata {
  std::vector<std::uint8_t> exif;
  std::vector<std::uint8_t> icc;
  std::vector<std::uint8_t> xmp;
  int orientation = 1;  // As EXIF numbers it.
  bool lossless = false;
  std::optional<Shape> source;  // The pixels that all this describes.
  std::optional<ChannelLayout> bands;
  std::vector<int> band_axes;  // Of a FITS cube or an array. Their product is the channels.
  std::optional<Resolution> resolution;
  std::optional<float> nodata;
  std::string jpeg_comments;  // Whole segments, one after another.
  PngChunks png;
  TiffParts tiff;
  FitsHeader fits;

  // About what it holds in memory.
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] ChannelLayout BandsOf(const Shape& shape) const {
    return bands.value_or(ChannelLayout::Usual(shape.channels));
  }
};

// A change of size.
struct Resizing {
  Shape from;
  Shape to;

  [[nodiscard]] bool changes() const { return from.width != to.width || from.height != to.height; }
  // A new pixel's width and height, in old pixels.
  [[nodiscard]] double x() const { return static_cast<double>(from.width) / to.width; }
  [[nodiscard]] double y() const { return static_cast<double>(from.height) / to.height; }
};

// A file may give the same cause on each page or in each segment.
void WarnOnce(Warnings& warnings, const std::string& warning);

}  // namespace sluice::codecs
