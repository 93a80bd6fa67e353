#pragma once

#include <algorithm>

#include "common/base/arithmetic.h"
#include "common/base/host_device.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// Makes each column one sample. Along the depth of a volume, that makes it an image.
struct Projection {
  enum class Method { kMaximum, kMean, kSum };

  // Of a column's samples so far.
  struct Total {
    double value = 0;
    int count = 0;
  };

  Method method = Method::kMaximum;
  bool skips_nan = false;  // Otherwise a NaN makes the result NaN.

  SLUICE_HOST_DEVICE void Add(float sample, Total& total) const {
    if (skips_nan && IsNaN(sample)) return;
    if (method != Method::kMaximum) {
      total.value += sample;
    } else if (total.count == 0 || sample > total.value || IsNaN(sample)) {
      total.value = sample;
    }
    ++total.count;
  }
  [[nodiscard]] SLUICE_HOST_DEVICE float Result(const Total& total) const {
    if (total.count == 0) return kNaN;
    return static_cast<float>(method == Method::kMean ? total.value / total.count : total.value);
  }

  static constexpr bool kChannelsApart = true;
  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kMatters};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) {
    return {in.input.width, 1, {.y = {1.0 * in.input.height}}};
  }
  static Rect InputRect(const InputShapes& in, const Rect& output) {
    return output.With(Axis::kY, {0, in.input.height});
  }
  [[nodiscard]] ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) const {
    return Computed(method == Method::kSum ? std::nullopt : input.levels);
  }
  static Cost CostOf(const InputShapes& in, const Shape& /*output*/) {
    return {4 * CountSamples(in.input)};
  }

  bool operator==(const Projection&) const = default;
};

}  // namespace sluice
