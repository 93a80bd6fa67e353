#pragma once

#include "common/plan/levels.h"
#include "common/plan/operation.h"
#include "common/plan/ranks.h"
#include "common/plan/window.h"

namespace sluice {

// The middle value in a rectangle, or another percentile. The input's type must hold a constant
// border's value.
struct Median {
  Footprint window;  // Not round.
  Sampling sampling;
  Ranking ranking;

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
  [[nodiscard]] Cost CostOf(const InputShapes& in, const Shape& output) const {
    const auto bits = static_cast<double>(8 * SampleBytes(in.input.type));
    return {CountSamples(output) * window.bounds().area() * bits};  // At worst, bit by bit.
  }

  bool operator==(const Median&) const = default;
};

}  // namespace sluice
