#pragma once

#include "common/base/host_device.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// Puts the second input's one channel in the place of one of the first's.
struct Splice {
  int channel = 0;
  float gain = 1;  // For the other channels.

  static constexpr bool kPerPixel = true;
  template <class Pixel>
  SLUICE_HOST_DEVICE void Write(const Pixel& pixel) const {
    for (int c = 0; c < pixel.channels; ++c) {
      pixel.Out(c, c == channel ? pixel.Second(0) : pixel.In(c) * gain);
    }
  }

  static constexpr Traits kTraits{Traits::SecondInput::kPixels, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  [[nodiscard]] ValueChange Values(const ValueChange& input, const ValueChange& second) const {
    const Levels others = ScaledLevels(input.levels, gain, 0);
    const bool alike =
        others && second.levels && others->offset == second.levels->offset &&
        std::abs(others->scale - second.levels->scale) <= 1e-5 * std::abs(others->scale);
    return Computed(alike ? others : std::nullopt);
  }
  static Cost CostOf(const InputShapes& /*in*/, const Shape& output) {
    return {4 * CountSamples(output)};
  }

  bool operator==(const Splice&) const = default;
};

}  // namespace sluice
