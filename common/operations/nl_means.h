#pragma once

#include <algorithm>
#include <numbers>

#include "common/plan/levels.h"
#include "common/plan/operation.h"
#include "common/plan/window.h"

namespace sluice {

// Non-local means, as OpenCV's fastNlMeansDenoising. Each pixel in a search window is weighted by
// exp(-d / h^2), where d is the mean square of the differences between the patches around it and
// around the centre. A patch that holds a NaN gets no weight.
struct NlMeans {
  static constexpr int kLargestPatch = 15;
  static constexpr float kLeastWeight = 0.001F;  // Less counts as none.

  int patch = 7;  // Both are odd.
  int search = 21;
  Sampling sampling;
  float h = 1;
  bool joint = false;  // The first three channels are compared together, and the others copied.

  [[nodiscard]] constexpr Footprint window() const {
    return {search + patch - 1, search + patch - 1};
  }
  // A weight is 2 to the power of minus this, times the sum of the squares.
  [[nodiscard]] float Falloff() const {
    const double falloff = std::numbers::log2e / h / h / (patch * patch * (joint ? 3 : 1));
    return static_cast<float>(std::clamp(falloff, 1e-37, 1e37));
  }

  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  [[nodiscard]] Rect InputRect(const InputShapes& in, const Rect& output) const {
    return UnderWindow(window().bounds(), sampling.border, in.input, output);
  }
  static ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) {
    return Computed(input.levels);
  }
  [[nodiscard]] Cost CostOf(const InputShapes& /*in*/, const Shape& output) const {
    return {CountSamples(output) * search * search * (8 + patch)};
  }

  bool operator==(const NlMeans&) const = default;
};

}  // namespace sluice
