#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "sluice/image.h"
#include "sluice/recipe.h"

// Parts of an image, in stored pixels.
namespace sluice {

enum class Axis { kX, kY, kZ };
constexpr std::array kAxes{Axis::kX, Axis::kY, Axis::kZ};

// Consecutive positions along one axis.
struct Interval {
  int first = 0;
  int count = 0;

  [[nodiscard]] constexpr int end() const { return first + count; }
  bool operator==(const Interval&) const = default;
};

// A rectangle of pixels, in one or more slices. An operation on images passes `z` and `depth` on.
struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
  int z = 0;
  int depth = 1;

  [[nodiscard]] constexpr Interval Along(Axis axis) const {
    if (axis == Axis::kZ) return {z, depth};
    return axis == Axis::kX ? Interval{x, width} : Interval{y, height};
  }
  [[nodiscard]] constexpr Rect With(Axis axis, Interval part) const {
    if (axis == Axis::kX) return {part.first, y, part.count, height, z, depth};
    if (axis == Axis::kY) return {x, part.first, width, part.count, z, depth};
    return {x, y, width, height, part.first, part.count};
  }
  [[nodiscard]] constexpr double area() const { return 1.0 * width * height * depth; }

  bool operator==(const Rect&) const = default;
};

// Throws kBadRequest for an image without samples, and kTooLarge for one with more in a row, a
// column or a slice than the back ends can count.
void CheckSides(const Shape& shape);

constexpr Rect WholeImage(const Shape& shape) {
  return {0, 0, shape.width, shape.height, 0, shape.depth};
}

// Such as 640x480, or 640x480x32 for a volume.
std::string SizeText(const Rect& rect);

// The smallest rectangle that holds both.
constexpr Rect Hull(Rect one, const Rect& other) {
  for (const Axis axis : kAxes) {
    const int first = std::min(one.Along(axis).first, other.Along(axis).first);
    const int end = std::max(one.Along(axis).end(), other.Along(axis).end());
    one = one.With(axis, {first, end - first});
  }
  return one;
}

// The pixels of `image` that a sliding window reads to write `output`, with those that its border
// repeats. `window` is counted from the output pixel, which it holds.
Rect UnderWindow(const Rect& window, Border border, const Shape& image, const Rect& output);

// Where a rectangle of an image as it is displayed lies in the stored pixels. `orientation` is as
// EXIF numbers it.
Rect StoredRect(Rect displayed, int orientation, const Shape& stored);

// Whether an image of this EXIF orientation is displayed with its width and height exchanged.
constexpr bool ExchangesSides(int orientation) { return orientation >= 5; }

// Whether the first pixel that is displayed is stored in the last column, and in the last row.
constexpr bool StartsAtRight(int orientation) {
  return orientation == 2 || orientation == 3 || orientation >= 7;
}
constexpr bool StartsAtBottom(int orientation) {
  return orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
}

// The orientation that displays an image as `first` and then `second` would.
constexpr int ThenTurned(int first, int second) {
  const bool exchanges = ExchangesSides(first);
  const bool right = StartsAtRight(first) != (exchanges ? StartsAtBottom : StartsAtRight)(second);
  const bool bottom = StartsAtBottom(first) != (exchanges ? StartsAtRight : StartsAtBottom)(second);
  int both = exchanges != ExchangesSides(second) ? 5 : 1;
  while (StartsAtRight(both) != right || StartsAtBottom(both) != bottom) ++both;
  return both;
}

// The shape of an image as it is displayed.
constexpr Shape Displayed(const Shape& stored, int orientation) {
  if (!ExchangesSides(orientation)) return stored;
  return {stored.height, stored.width, stored.channels, stored.type, stored.depth};
}

// Where a centred part begins, if it is `spare` pixels shorter than the whole. Half a pixel goes to
// the even side, as in torchvision's CenterCrop and Pillow's ImageOps.pad.
constexpr int Centred(int spare) { return spare / 2 + (spare % 4 == 3 ? 1 : 0); }

}  // namespace sluice
