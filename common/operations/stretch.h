#pragma once

#include "common/base/arithmetic.h"
#include "common/base/host_device.h"
#include "common/plan/epilogue.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// Takes the values from a table's first to its second to the range from zero to `top`, and clamps
// the others. Where the two are equal, or the table has only one, it is a threshold.
struct Stretch {
  float top = 1;
  int second = 1;  // Its place in the table.
  int alpha = kNoChannel;
  float alpha_gain = 1;

  static constexpr bool kPerPixel = true;
  template <class Pixel>
  SLUICE_HOST_DEVICE void Write(const Pixel& pixel) const {
    const float low = pixel.Table(0);
    const float span = pixel.Table(second) - low;
    for (int c = 0; c < pixel.channels; ++c) {
      const float value = pixel.In(c);
      const float above = value - low;
      const float stretched = above > 0 ? (above < span ? above / span * top : top) : 0;
      pixel.Out(c, c == alpha ? value * alpha_gain : (IsNaN(value) ? value : stretched));
    }
  }

  static constexpr Traits kTraits{Traits::SecondInput::kTable, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  static ValueChange Values(const ValueChange& /*input*/, const ValueChange& /*second*/) {
    return Computed(std::nullopt);
  }
  static Cost CostOf(const InputShapes& /*in*/, const Shape& output) {
    return {8 * CountSamples(output)};
  }

  bool operator==(const Stretch&) const = default;
};

}  // namespace sluice
