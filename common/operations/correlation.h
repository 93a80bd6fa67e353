#pragma once

#include <memory>

#include "common/plan/epilogue.h"
#include "common/plan/kernel.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"
#include "common/plan/window.h"

namespace sluice {

// Correlates each channel with a kernel.
struct Correlation {
  std::shared_ptr<const Kernel> kernel;
  Sampling sampling;
  Epilogue epilogue;
  // A quotient follows, so each sum must be exact to its own size. Transforms and running sums err
  // by the size of the image's largest sample.
  bool direct = false;

  static constexpr bool kChannelsApart = true;
  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  [[nodiscard]] Rect InputRect(const InputShapes& in, const Rect& output) const {
    return UnderWindow(kernel->bounds(), sampling.border, in.input, output);
  }
  [[nodiscard]] ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) const {
    const double gain = kernel->Sum() * epilogue.gain + epilogue.input_gain;
    const bool copies = kernel->tap_count() == 1 && gain == 1 && epilogue.offset == 0;
    return {ScaledLevels(input.levels, gain, epilogue.offset), input.copied && copies};
  }
  [[nodiscard]] Cost CostOf(const InputShapes& /*in*/, const Shape& output) const {
    if (!kernel->separable()) return {CountSamples(output) * kernel->bounds().area()};
    const double rows = 1 + (kernel->height() - 1.0) / output.height;  // With the border's.
    return {CountSamples(output) * (rows * kernel->width() + kernel->height())};
  }

  // The values of the taps do not count, as the images of one launch may each have their own.
  bool operator==(const Correlation& other) const {
    return sampling == other.sampling && epilogue == other.epilogue && direct == other.direct &&
           kernel->bounds() == other.kernel->bounds() &&
           kernel->separable() == other.kernel->separable();
  }
};

}  // namespace sluice
