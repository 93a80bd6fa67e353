#pragma once

#include "common/plan/any_sample.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// Changes the samples' type and keeps their numbers. It is the way into and out of the types that
// the kernels do not compute with.
struct Convert {
  // The passes know a no-data value only as the nearest float. A wider type gets all its digits.
  float nodata = 0;
  double exact_nodata = 0;

  [[nodiscard]] constexpr double operator()(double sample) const {
    return sample == nodata && nodata != exact_nodata ? exact_nodata : sample;
  }

  static constexpr bool kChannelsApart = true;
  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  static ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) {
    return Computed(input.levels);
  }
  static Cost CostOf(const InputShapes& /*in*/, const Shape& output) {
    return {8 * CountSamples(output)};
  }

  bool operator==(const Convert&) const = default;
};

}  // namespace sluice
