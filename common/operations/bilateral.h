#pragma once

#include "common/plan/levels.h"
#include "common/plan/operation.h"
#include "common/plan/window.h"

namespace sluice {

// The mean of a round window, with weights exp(-r^2 / 2 sigma_space^2 - d^2 / 2 sigma_color^2) at a
// distance r. `d` is the difference from the centre's sample, or where the image has three or four
// channels, for the first three of them the sum of their absolute differences.
struct Bilateral {
  Footprint window;
  Sampling sampling;
  float sigma_space = 1;
  float sigma_color = 1;
  bool skips_nan = false;  // A NaN gets no weight, and each channel is taken alone.

  [[nodiscard]] static constexpr bool IsJoint(int channel, int channels, bool skipping) {
    return !skipping && channel < 3 && (channels == 3 || channels == 4);
  }

  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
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

  bool operator==(const Bilateral&) const = default;
};

}  // namespace sluice
