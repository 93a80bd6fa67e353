#pragma once

#include <string>

#include "common/base/fields.h"
#include "common/base/host_device.h"
#include "common/filters/arguments.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"
#include "sluice/status.h"

namespace sluice {

// Replaces a pixel's colours with their luma. The channels after them are copied.
struct Grey {
  int colours = 1;     // Grey, RGB or CMYK.
  float full_ink = 0;  // For CMYK.

  static FilterInfo Describe() {
    return {"grey", "0.299 R + 0.587 G + 0.114 B; grey stays grey, and alpha stays", {}};
  }

  // Three channels that do not say what they are count as RGB, as they do in a picture.
  static Grey From(const Arguments& /*arguments*/, const StepImage& image) {
    const auto [count, layout] = image.channels;
    const int opaque = count - (layout.alpha ? 1 : 0);
    if (layout.cmyk()) {
      const SampleType type = image.source_type;
      return {4, type == SampleType::kU8 ? 255.0F : (type == SampleType::kU16 ? 65535.0F : 1.0F)};
    }
    if (layout.colours == 3 || (opaque == 3 && !layout.known_extras)) return {3};
    if (opaque == 1 || layout.known_extras) return {1};
    throw Error(Reason::kBadStep,
                "it needs grey, RGB or CMYK, and this image has " + std::to_string(opaque) +
                    " channels that are not colours",
                fields::kSteps);
  }

  // One channel of the output. `read(c)` is the input pixel's channel c.
  template <class Read>
  [[nodiscard]] SLUICE_HOST_DEVICE float Apply(int channel, const Read& read) const {
    if (channel > 0 || colours == 1) return read(channel + colours - 1);
    const float luma = 0.299F * read(0) + 0.587F * read(1) + 0.114F * read(2);
    return colours == 3 ? luma : (full_ink - luma) * (1 - read(3) / full_ink);
  }

  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  [[nodiscard]] Channels OutputChannels(const Channels& input) const {
    const int count = input.count - colours + 1;
    const bool alpha = input.layout.alpha;
    return {count,
            {.colours = 1,
             .alpha = alpha,
             .known_extras = count > (alpha ? 2 : 1),
             .mask = input.layout.mask}};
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
