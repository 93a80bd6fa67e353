#pragma once

#include <algorithm>
#include <vector>

#include "common/plan/operation.h"

namespace sluice {

// Copies some of each pixel's channels, whatever their type.
struct Pick {
  std::vector<int> sources;  // For each channel of the output.

  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kInputType,
                                  Traits::Position::kIgnored};
  // Alpha stays alpha if it stays last. Three other channels are RGB.
  [[nodiscard]] Channels OutputChannels(const Channels& input) const {
    const ChannelLayout& before = input.layout;
    const auto count = static_cast<int>(sources.size());
    const bool alpha = before.alpha && count > 1 && sources.back() == input.count - 1;
    const int opaque = count - (alpha ? 1 : 0);
    const bool keeps_colours = opaque >= before.colours &&
                               std::all_of(sources.begin(), sources.begin() + before.colours,
                                           [&](int source) { return source < before.colours; });
    const int colours = opaque == 3 ? 3 : (keeps_colours ? before.colours : 1);
    return {count, {.colours = colours, .alpha = alpha, .mask = alpha && before.mask}};
  }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  static ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) {
    return input;
  }
  [[nodiscard]] Cost CostOf(const InputShapes& /*in*/, const Shape& output) const {
    return {CountSamples(output), sources.size() * sizeof(int)};
  }

  bool operator==(const Pick&) const = default;
};

}  // namespace sluice
