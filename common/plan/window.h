#pragma once

#include <vector>

#include "common/plan/geometry.h"
#include "sluice/recipe.h"

// What the operations with a sliding window share.
namespace sluice {

// What a window reads outside the image, and how.
struct Sampling {
  Border border = Border::kMirror;
  float border_value = 0;
  bool premultiply = false;  // Colour is read times alpha, outside the image too.

  bool operator==(const Sampling&) const = default;
};

// A window of odd sides, centred on the output sample.
struct Footprint {
  int width = 1;
  int height = 1;
  bool round = false;  // Only the ellipse that touches the middle of each side.

  // Counted from the output pixel.
  [[nodiscard]] constexpr Rect bounds() const {
    return {-(width / 2), -(height / 2), width, height};
  }
  // How far each row reaches to either side, from the centre's row outwards.
  [[nodiscard]] std::vector<int> Reaches() const;

  bool operator==(const Footprint&) const = default;
};

}  // namespace sluice
