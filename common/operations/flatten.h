#pragma once

#include <array>

#include "common/base/host_device.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// Lays a grey or RGB picture with alpha over a background. The result is RGB.
struct Flatten {
  int colours = 3;
  float opaque = 1;  // The top of alpha's range.
  bool premultiplied = false;
  std::array<float, 3> background{};

  static constexpr bool kPerPixel = true;
  template <class Pixel>
  SLUICE_HOST_DEVICE void Write(const Pixel& pixel) const {
    const float alpha = pixel.In(pixel.channels - 1) / opaque;
    const float cover = alpha < 0 ? 0 : (alpha > 1 ? 1 : alpha);
    for (int c = 0; c < 3; ++c) {
      const float colour = pixel.In(colours == 1 ? 0 : c);
      // A hidden NaN must not show.
      const float own = premultiplied ? colour : (cover == 0 ? 0 : colour * cover);
      pixel.Out(c, own + background[c] * (1 - cover));
    }
  }

  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  static Channels OutputChannels(const Channels& /*input*/) { return {3, {.colours = 3}}; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  static ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) {
    return Computed(input.levels);
  }
  static Cost CostOf(const InputShapes& /*in*/, const Shape& output) {
    return {8 * CountSamples(output)};
  }

  bool operator==(const Flatten&) const = default;
};

}  // namespace sluice
