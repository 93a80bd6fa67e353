#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "common/plan/levels.h"
#include "common/plan/operation.h"
#include "common/plan/shared_table.h"
#include "common/plan/tone.h"

namespace sluice {

// Applies a function of one sample to each channel.
struct Tones {
  std::vector<Tone> of_channel;
  std::shared_ptr<const SharedTable> curves;  // May be null.
  // What it makes of a flat image, if a line says so of every channel.
  Levels levels;
  // For the way into linear light and out of it. A flat image that comes with this gain, which is
  // that of the result's type, is as it was once it has gone both ways.
  double gain_of_round_trip = 0;

  [[nodiscard]] std::size_t shared_bytes() const { return curves != nullptr ? curves->bytes() : 0; }

  static constexpr bool kChannelsApart = true;
  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  [[nodiscard]] ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) const {
    if (levels) return Computed(ScaledLevels(input.levels, levels->scale, levels->offset));
    const bool returns = gain_of_round_trip != 0 &&
                         ValueChange{input.levels, false, gain_of_round_trip}.keeps_levels();
    return Computed(returns ? input.levels : std::nullopt);
  }
  [[nodiscard]] Cost CostOf(const InputShapes& /*in*/, const Shape& output) const {
    return {32 * CountSamples(output), of_channel.size() * sizeof(Tone)};
  }

  bool operator==(const Tones&) const = default;
};

}  // namespace sluice
