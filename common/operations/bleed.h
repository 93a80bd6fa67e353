#pragma once

#include <algorithm>
#include <cstdint>

#include "common/base/host_device.h"
#include "common/plan/border.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// Alpha bleeding: a fully transparent pixel takes the colour of the nearest visible one, or zero if
// none is within reach. It is a pass across and then a pass down, and the second input of both is
// the image itself. Between the two, a transparent pixel's alpha says how far its colour came.
struct Bleed {
  Axis axis = Axis::kX;
  int reach = 0;
  bool wraps = false;

  // What a transparent pixel becomes.
  struct Source {
    int place = kOutside;  // Along the axis.
    int alpha = 0;
  };

  // For the transparent pixel at `place` in a line of `size`. Each function gives the alpha at a
  // place in that line. Of two equally near, the earlier wins.
  template <class InputAlpha, class ImageAlpha>
  [[nodiscard]] SLUICE_HOST_DEVICE Source Nearest(int place, int size, InputAlpha input_alpha,
                                                  ImageAlpha image_alpha) const {
    constexpr int kFarthest = 255;  // What an alpha of any type holds.
    Source nearest;
    int least = INT32_MAX;  // The square of its distance.
    for (int along = 0; along <= reach && along < size && along * along < least; ++along) {
      for (int side = -1; side <= 1; side += 2) {
        const int other =
            BorderIndex(place + side * along, size, wraps ? Border::kWrap : Border::kConstant);
        if (other == kOutside || input_alpha(other) == 0) continue;
        const int aside = image_alpha(other) != 0 ? 0 : static_cast<int>(input_alpha(other));
        if (along * along + aside * aside >= least) continue;
        least = along * along + aside * aside;
        nearest = {other, axis == Axis::kY ? 0 : (along < kFarthest ? along : kFarthest)};
      }
    }
    return nearest;
  }

  [[nodiscard]] Rect window() const { return Rect{0, 0, 1, 1}.With(axis, {-reach, 2 * reach + 1}); }

  static constexpr Traits kTraits{Traits::SecondInput::kPixels, Traits::Writes::kInputType,
                                  Traits::Position::kIgnored};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  [[nodiscard]] Rect InputRect(const InputShapes& in, const Rect& output) const {
    return UnderWindow(window(), wraps ? Border::kWrap : Border::kConstant, in.input, output);
  }
  static ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) {
    return input;
  }
  [[nodiscard]] Cost CostOf(const InputShapes& /*in*/, const Shape& output) const {
    const int searched = std::min(reach, WholeImage(output).Along(axis).count);
    return {CountSamples(output) + 2.0 * searched * static_cast<double>(output.pixels())};
  }

  bool operator==(const Bleed&) const = default;
};

}  // namespace sluice
