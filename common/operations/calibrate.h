#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "common/base/fields.h"
#include "common/base/host_device.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"
#include "common/plan/selection.h"
#include "common/plan/shared_table.h"
#include "sluice/status.h"

namespace sluice {

// (in - dark) * gain, by tables that hold planes of the image's size.
struct Calibrate {
  // Which plane of a table each channel takes.
  struct Planes {
    int first = 0;
    int step = 0;

    bool operator==(const Planes&) const = default;
  };

  struct Writer {
    int corrected;
    const float* dark;
    Planes dark_planes;
    const float* gain;
    Planes gain_planes;
    int width;
    int height;
    Selection columns;
    Selection rows;

    template <class Pixel>
    SLUICE_HOST_DEVICE void Write(const Pixel& pixel) const {
      for (int c = 0; c < pixel.channels; ++c) {
        const auto at = [&](Planes planes) {
          const std::size_t plane = planes.first + c * planes.step;
          return (plane * height + rows.PlaceOf(pixel.y)) * width + columns.PlaceOf(pixel.x);
        };
        float value = pixel.In(c);
        if (c < corrected && dark != nullptr) value -= dark[at(dark_planes)];
        if (c < corrected && gain != nullptr) value *= gain[at(gain_planes)];
        pixel.Out(c, value);
      }
    }
  };

  int width = 0;  // Of the planes.
  int height = 0;
  int corrected = 1;                        // The channels after these are copied.
  std::shared_ptr<const SharedTable> dark;  // Either may be null.
  Planes dark_planes;
  std::shared_ptr<const SharedTable> gain;
  Planes gain_planes;
  Selection columns{};  // Of the planes, where the input is a block.
  Selection rows{};

  static constexpr bool kPerPixel = true;
  template <class Place>
  [[nodiscard]] Writer Placed(const Place& place) const {
    return {corrected,   dark ? place(*dark) : nullptr,
            dark_planes, gain ? place(*gain) : nullptr,
            gain_planes, width,
            height,      columns,
            rows};
  }
  [[nodiscard]] std::size_t shared_bytes() const {
    return (dark ? dark->bytes() : 0) + (gain ? gain->bytes() : 0);
  }

  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kMatters};
  static Channels OutputChannels(const Channels& input) { return input; }
  [[nodiscard]] Geometry OutputGeometry(const InputShapes& in) const {
    if (!columns.empty() || (in.input.width == width && in.input.height == height))
      return Geometry::Unchanged(in.input);
    using std::to_string;
    throw Error(Reason::kBadStep,
                "calibrate has references of " + to_string(width) + "x" + to_string(height) +
                    " pixels, and an image of " + to_string(in.input.width) + "x" +
                    to_string(in.input.height),
                fields::kSteps);
  }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  static ValueChange Values(const ValueChange& /*input*/, const ValueChange& /*second*/) {
    return Computed(std::nullopt);
  }
  static Cost CostOf(const InputShapes& /*in*/, const Shape& output) {
    return {8 * CountSamples(output)};
  }

  bool operator==(const Calibrate&) const = default;
};

}  // namespace sluice
