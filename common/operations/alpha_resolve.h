#pragma once

#include "common/base/arithmetic.h"
#include "common/plan/epilogue.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// Works on each pixel alone, after a blur of an image with alpha. Colour goes through the epilogue,
// whose kept channel is alpha, or becomes zero where the alpha that is stored is zero.
struct AlphaResolve {
  bool divide = false;  // Colour is premultiplied: divide it by alpha first.
  Epilogue epilogue;
  // For a mask. Unless `opaque` is zero, alpha becomes that where it is over `least`, and else
  // zero.
  float opaque = 0;
  float least = 0;
  bool hides_as_missing = false;  // Such colour becomes NaN instead.

  [[nodiscard]] SLUICE_HOST_DEVICE float Alpha(float alpha) const {
    if (opaque != 0) return alpha > least ? opaque : 0;
    return alpha * epilogue.kept_gain;
  }
  [[nodiscard]] SLUICE_HOST_DEVICE float Colour(float colour, float alpha,
                                                SampleType stored_as) const {
    const float stored = Alpha(alpha);
    const float rounds_to_zero = stored_as == SampleType::kF32 ? 0 : 0.5F;
    const bool is_signed = stored_as == SampleType::kF32 || stored_as == SampleType::kI16;
    if (stored <= rounds_to_zero && (!is_signed || stored >= -rounds_to_zero)) {
      return hides_as_missing ? kNaN : 0;
    }
    return epilogue.Apply(divide ? colour / alpha : colour);
  }

  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  [[nodiscard]] ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) const {
    return Computed(ScaledLevels(input.levels, epilogue.gain, epilogue.offset));
  }
  static Cost CostOf(const InputShapes& /*in*/, const Shape& output) {
    return {CountSamples(output)};
  }

  bool operator==(const AlphaResolve&) const = default;
};

}  // namespace sluice
