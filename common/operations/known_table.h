#pragma once

#include <memory>
#include <vector>

#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// Writes a table that was measured beforehand, as one row. It stands in a block's plan for an
// operation that measures the whole image.
struct KnownTable {
  std::shared_ptr<const std::vector<float>> values;

  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kMatters};
  static constexpr bool kMeasures = true;
  static Channels OutputChannels(const Channels& /*input*/) { return {}; }
  [[nodiscard]] Geometry OutputGeometry(const InputShapes& /*in*/) const {
    return {static_cast<int>(values->size()), 1};
  }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& /*output*/) { return {0, 0, 1, 1}; }
  static ValueChange Values(const ValueChange& /*input*/, const ValueChange& /*second*/) {
    return Computed(std::nullopt);
  }
  static Cost CostOf(const InputShapes& /*in*/, const Shape& output) {
    return {CountSamples(output), output.bytes()};
  }

  bool operator==(const KnownTable&) const = default;
};

}  // namespace sluice
