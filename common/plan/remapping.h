#pragma once

#include <cstddef>
#include <vector>

#include "common/plan/operation.h"
#include "common/plan/resampling.h"

// The ways in which a Remap moves pixels. Each answers as an operation does.
namespace sluice {

// The output pixel (x, y) is the input's (across[x], down[y]), or where the sides are exchanged its
// (down[y], across[x]). Where either is kOutside, it is `fill`.
struct PixelSources {
  std::vector<int> across;
  std::vector<int> down;
  bool exchanges_sides = false;
  std::vector<std::byte> fill;

  bool operator==(const PixelSources&) const = default;
};

// By default it only copies.
struct Turning {
  int turn = 1;  // These two are as in ImageChange.
  bool upright = false;

  [[nodiscard]] PixelSources SourcesIn(const Shape& input) const;
  [[nodiscard]] Geometry OutputGeometry(const Shape& input) const;
  [[nodiscard]] Rect InputRect(const Shape& input, const Rect& output) const;
  bool operator==(const Turning&) const = default;
};

// Centres the image, as it is displayed, on a canvas.
struct Padding {
  int width = 1;
  int height = 1;
  int orientation = 1;
  Border border = Border::kConstant;
  std::vector<double> value;  // For each channel.

  // The stored canvas, counted from the image's first pixel. Throws kBadStep where it is too small.
  [[nodiscard]] Rect Canvas(const Shape& input) const;

  [[nodiscard]] PixelSources SourcesIn(const Shape& input) const;
  [[nodiscard]] Geometry OutputGeometry(const Shape& input) const;
  [[nodiscard]] Rect InputRect(const Shape& input, const Rect& output) const;
  // NaN equals NaN here.
  bool operator==(const Padding& other) const;
};

// Resizes by taking the input pixel under each output's centre.
struct Nearest {
  Sizing sizing;  // Of the stored pixels.
  int orientation = 1;

  [[nodiscard]] PixelSources SourcesIn(const Shape& input) const;
  [[nodiscard]] Geometry OutputGeometry(const Shape& input) const;
  [[nodiscard]] Rect InputRect(const Shape& input, const Rect& output) const;
  bool operator==(const Nearest&) const = default;
};

// What any of those does to a block. Without `across`, the columns stay as they are.
struct Gathering {
  PixelSources sources;

  [[nodiscard]] PixelSources SourcesIn(const Shape& input) const;
  [[nodiscard]] Geometry OutputGeometry(const Shape& input) const;
  [[nodiscard]] Rect InputRect(const Shape& input, const Rect& output) const;
  bool operator==(const Gathering&) const = default;
};

}  // namespace sluice
