#pragma once

#include "common/base/host_device.h"
#include "common/filters/arguments.h"
#include "common/plan/levels.h"
#include "common/plan/luma.h"
#include "common/plan/operation.h"

namespace sluice {

// Replaces a pixel's colours with their luma. The channels after them are copied.
struct Grey {
  int colours = 1;     // Grey, RGB or CMYK.
  float full_ink = 0;  // For CMYK.

  static FilterInfo Describe() {
    return {"grey", "0.299 R + 0.587 G + 0.114 B; grey stays grey, and alpha stays", {}};
  }

  static Grey From(const Arguments& /*arguments*/, const StepImage& image) {
    return {image.Colours(), image.channels.layout.cmyk() ? image.range() : 0};
  }

  static constexpr bool kPerPixel = true;
  template <class Pixel>
  SLUICE_HOST_DEVICE void Write(const Pixel& pixel) const {
    const float luma = colours == 1 ? pixel.In(0) : Luma(pixel.In(0), pixel.In(1), pixel.In(2));
    pixel.Out(0, colours < 4 ? luma : (full_ink - luma) * (1 - pixel.In(3) / full_ink));
    for (int c = colours; c < pixel.channels; ++c) pixel.Out(c - colours + 1, pixel.In(c));
  }

  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  [[nodiscard]] Channels OutputChannels(const Channels& input) const {
    const int count = input.count - colours + 1;
    return {count, input.layout.WithColours(1, count)};
  }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  [[nodiscard]] ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) const {
    if (colours == 1) return input;
    return Computed(colours == 3 ? input.levels : std::nullopt);
  }
  static Cost CostOf(const InputShapes& in, const Shape& /*output*/) {
    return {CountSamples(in.input)};
  }

  bool operator==(const Grey&) const = default;
};

}  // namespace sluice
