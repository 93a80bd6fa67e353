#pragma once

#include "common/plan/levels.h"
#include "common/plan/operation.h"
#include "common/plan/window.h"

namespace sluice {

// The least or the greatest value in a window. The input's type must hold a constant border's
// value. A NaN in the window makes the result NaN.
struct Extremum {
  Footprint window;
  Sampling sampling;
  bool maximum = true;

  static constexpr bool kChannelsApart = true;
  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kInputType,
                                  Traits::Position::kIgnored};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  [[nodiscard]] Rect InputRect(const InputShapes& in, const Rect& output) const {
    return UnderWindow(window.bounds(), sampling.border, in.input, output);
  }
  static ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) {
    return Computed(input.levels);
  }
  [[nodiscard]] Cost CostOf(const InputShapes& /*in*/, const Shape& output) const {
    return {CountSamples(output) * window.bounds().area()};
  }

  bool operator==(const Extremum&) const = default;
};

}  // namespace sluice
