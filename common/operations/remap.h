#pragma once

#include <variant>

#include "common/plan/operation.h"
#include "common/plan/remapping.h"

namespace sluice {

// Copies each pixel from another place, whatever its type.
struct Remap {
  std::variant<Turning, Padding, Nearest, Gathering> how;

  [[nodiscard]] PixelSources SourcesIn(const Shape& input) const {
    return std::visit([&](const auto& way) { return way.SourcesIn(input); }, how);
  }

  static constexpr bool kChannelsApart = true;
  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kInputType,
                                  Traits::Position::kMatters};
  static Channels OutputChannels(const Channels& input) { return input; }
  [[nodiscard]] Geometry OutputGeometry(const InputShapes& in) const {
    return std::visit([&](const auto& way) { return way.OutputGeometry(in.input); }, how);
  }
  [[nodiscard]] Rect InputRect(const InputShapes& in, const Rect& output) const {
    return std::visit([&](const auto& way) { return way.InputRect(in.input, output); }, how);
  }
  static ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) {
    return input;
  }
  static Cost CostOf(const InputShapes& in, const Shape& output) {
    const std::size_t pixel = in.input.channels * SampleBytes(in.input.type);
    return {CountSamples(output), sizeof(int) * output.width + sizeof(int) * output.height + pixel};
  }

  bool operator==(const Remap&) const = default;
};

}  // namespace sluice
