#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "common/plan/channel_layout.h"
#include "sluice/image.h"

// What a chain did to an image, so that its metadata can follow.
namespace sluice {

// x * scale + offset.
struct LinearMap {
  double scale = 1;
  double offset = 0;

  [[nodiscard]] constexpr double operator()(double x) const { return x * scale + offset; }
  // The map that applies `inner` and then this one.
  [[nodiscard]] constexpr LinearMap After(const LinearMap& inner) const {
    return {scale * inner.scale, (*this)(inner.offset)};
  }

  bool operator==(const LinearMap&) const = default;
};

// Takes a position in an output to the same position in its input. Positions are in stored pixels
// from the outer corner of the first, so that pixel's centre is at 0.5. Halving a side is a scale
// of 2, and a crop is an offset.
struct CoordinateMap {
  LinearMap x;
  LinearMap y;
  LinearMap z;  // Along the depth of a volume.

  [[nodiscard]] constexpr CoordinateMap After(const CoordinateMap& inner) const {
    return {x.After(inner.x), y.After(inner.y), z.After(inner.z)};
  }

  bool operator==(const CoordinateMap&) const = default;
};

// What became of the numbers in the samples, alpha aside.
struct ValueChange {
  // Takes the level of a flat input to that of its output: the identity for a blur or a median, a
  // scale of 257 from u8 to u16, and a scale of zero for a derivative. Unset where no line does so.
  std::optional<LinearMap> levels = LinearMap{};
  // The samples were only moved or left out, so palette indices are still indices.
  bool copied = true;
  // The part of `levels` that only comes of the result's type, such as 257 from u8 to u16.
  double range_gain = 1;
  // What opaque became, where a step gave alpha a new range.
  std::optional<double> opaque{};

  // Whether a flat image stands for the same quantity as before, if in another type's numbers.
  [[nodiscard]] bool keeps_levels() const {
    return levels && levels->offset == 0 && std::abs(levels->scale / range_gain - 1) < 1e-5;
  }

  bool operator==(const ValueChange&) const = default;
};

// What became of the depth of a volume.
struct DepthChange {
  int from = 1;
  int to = 1;
  bool projected = false;  // The result is an image, which needs no axis for depth.
};

struct ImageChange {
  Shape from;  // These two are of one slice.
  Shape to;
  ChannelLayout layout;       // Of the result.
  CoordinateMap coordinates;  // Of the result before its `turn`, so the scales are positive.
  ValueChange values;
  // The last thing that moved the pixels: they now lie as an image of the shape `unturned` is
  // displayed under this EXIF orientation. With 6 they were turned clockwise.
  int turn = 1;
  // The input's own orientation is part of `turn`, so the result is displayed as it is stored.
  bool upright = false;
  // Where channels were picked: for each of the result's, the input's that it comes of, or
  // kNoChannel where it mixes several. Otherwise empty.
  std::vector<int> picked{};
  // The colours were converted to the profile that the result's metadata holds.
  bool converted = false;
  DepthChange depth{};

  [[nodiscard]] Shape unturned() const {
    return turn >= 5 ? Shape{to.height, to.width, to.channels, to.type} : to;
  }
  // Whether any position or side within a slice differs.
  [[nodiscard]] bool moves() const {
    return coordinates.x != LinearMap{} || coordinates.y != LinearMap{} || turn != 1 ||
           from.width != to.width || from.height != to.height;
  }
  [[nodiscard]] bool moves_slices() const {
    return coordinates.z != LinearMap{} || depth.from != depth.to;
  }
};

}  // namespace sluice
