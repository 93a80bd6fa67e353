#pragma once

#include <vector>

#include "common/plan/levels.h"
#include "common/plan/operation.h"
#include "common/plan/ranks.h"
#include "common/plan/window.h"

namespace sluice {

// A percentile of the samples under a footprint of any shape; with 0 or 100, an erosion or a
// dilation. The input's type must hold a constant border's value.
struct FootprintRank {
  static constexpr int kLargestSide = 101;  // What any GPU's shared memory holds around a tile.

  // Neighbouring samples of one row, counted from the window's corner.
  struct Run {
    int x = 0;
    int y = 0;
    int count = 0;
    int z = 0;

    bool operator==(const Run&) const = default;
  };

  Footprint window;  // A rectangle that holds the runs.
  std::vector<Run> runs;
  Sampling sampling;
  Ranking ranking;  // Not the median.

  [[nodiscard]] int samples() const {
    int count = 0;
    for (const Run& run : runs) count += run.count;
    return count;
  }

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
    const bool extreme = ranking.percent == 0 || ranking.percent == 100;
    return {CountSamples(output) * samples() * (extreme ? 2 : KeysOf(in.input.type).bits),
            runs.size() * sizeof(Run)};
  }

  bool operator==(const FootprintRank&) const = default;
};

}  // namespace sluice
