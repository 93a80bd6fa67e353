#pragma once

#include <variant>

#include "common/plan/epilogue.h"
#include "common/plan/operation.h"
#include "common/plan/point_functions.h"

namespace sluice {

// Works on each sample alone: a function of the two inputs, perhaps its absolute value, and then
// the epilogue. By default it only converts.
struct Pointwise {
  point::Function function;
  bool absolute = false;
  Epilogue epilogue;
  bool epilogue_reads_second = false;  // The second input, not the first, is its `input`.

  static constexpr bool kChannelsApart = true;
  static constexpr Traits kTraits{Traits::SecondInput::kPixels, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  [[nodiscard]] ValueChange Values(const ValueChange& input, const ValueChange& second) const {
    if (*this == Pointwise{}) return input;
    const Levels value =
        std::visit([&](const auto& apply) { return apply(input.levels, second.levels); }, function);
    return Computed(absolute ? std::nullopt : ScaledLevels(value, epilogue.gain, epilogue.offset));
  }
  static Cost CostOf(const InputShapes& /*in*/, const Shape& output) {
    return {CountSamples(output)};
  }

  bool operator==(const Pointwise&) const = default;
};

}  // namespace sluice
