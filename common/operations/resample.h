#pragma once

#include <optional>

#include "common/plan/levels.h"
#include "common/plan/operation.h"
#include "common/plan/resampling.h"

namespace sluice {

// Changes one side of an image. A resize is two of these, and each takes its new length from the
// second input, which is the image before either.
struct Resample {
  Sizing sizing;
  Interpolation interpolation = Interpolation::kLanczos;
  Axis axis = Axis::kY;
  bool premultiply = false;
  bool reversed = false;  // The axis is displayed from its end, so whole blocks begin there.
  std::optional<Resampling> of_block{};  // A block's own size says nothing.

  [[nodiscard]] Resampling Between(const InputShapes& in) const {
    if (of_block) return *of_block;
    const int from = WholeImage(in.input).Along(axis).count;
    const int dropped = sizing.block > 0 ? from % sizing.block : 0;
    return {interpolation, from, WholeImage(sizing.Apply(in.second_input)).Along(axis).count,
            dropped, reversed ? dropped : 0};
  }

  static constexpr bool kChannelsApart = true;
  static constexpr Traits kTraits{Traits::SecondInput::kSize, Traits::Writes::kAnyType,
                                  Traits::Position::kMatters};
  static Channels OutputChannels(const Channels& input) { return input; }
  [[nodiscard]] Geometry OutputGeometry(const InputShapes& in) const {
    const Resampling line = Between(in);
    const LinearMap map{line.step(), 1.0 * line.first};
    if (axis == Axis::kX) return {line.count(), in.input.height, {.x = map}};
    return {in.input.width, line.count(), {.y = map}};
  }
  [[nodiscard]] Rect InputRect(const InputShapes& in, const Rect& output) const {
    return output.With(axis, Between(in).InputOf(output.Along(axis)));
  }
  static ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) {
    return Computed(input.levels);
  }
  [[nodiscard]] Cost CostOf(const InputShapes& in, const Shape& output) const {
    const Resampling line = Between(in);
    return {CountSamples(output) * line.Support(), ResamplingTaps::Bytes(line)};
  }

  bool operator==(const Resample&) const = default;
};

}  // namespace sluice
