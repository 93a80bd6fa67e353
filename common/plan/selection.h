#pragma once

#include <algorithm>
#include <compare>

#include "common/plan/geometry.h"

namespace sluice {

// The places along one axis of an image that a block holds: `count` from `first`, but for a gap
// after `seam` of them. With the gap, a block at one edge also holds what `wrap` reads at the
// other. By default it changes no place.
struct Selection {
  int first = 0;
  int count = 0;
  int seam = 0;
  int gap = 0;

  [[nodiscard]] constexpr bool empty() const { return count == 0; }
  // From the block to the image, and back.
  [[nodiscard]] constexpr int PlaceOf(int index) const {
    return first + index + (index >= seam ? gap : 0);
  }
  [[nodiscard]] constexpr int IndexOf(int place) const {
    return place - first - (place - first >= seam ? gap : 0);
  }
  // The places before the gap and after it. Without a gap, the first has none.
  [[nodiscard]] constexpr std::array<Interval, 2> intervals() const {
    return {{{first, seam}, {first + seam + gap, count - seam}}};
  }

  // With these places too. Of two gaps, it fills the shorter.
  [[nodiscard]] Selection With(Interval places) const;
  [[nodiscard]] Selection With(const Selection& other) const {
    return With(other.intervals()[0]).With(other.intervals()[1]);
  }

  auto operator<=>(const Selection&) const = default;
};

// One for each axis.
struct Selections : std::array<Selection, 3> {
  [[nodiscard]] constexpr Selection& Along(Axis axis) { return (*this)[static_cast<int>(axis)]; }
  [[nodiscard]] constexpr const Selection& Along(Axis axis) const {
    return (*this)[static_cast<int>(axis)];
  }
  // That of a block of an image of this shape.
  [[nodiscard]] constexpr Shape ShapeIn(const Shape& whole) const {
    return {(*this)[0].count, (*this)[1].count, whole.channels, whole.type, (*this)[2].count};
  }
};

}  // namespace sluice
