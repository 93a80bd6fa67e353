#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "common/base/fields.h"
#include "common/plan/operation.h"
#include "sluice/status.h"

namespace sluice {

// Copies a rectangle of the image as it is displayed.
struct Crop {
  int width = 1;
  int height = 1;
  std::optional<int> x;  // Unset: centred.
  std::optional<int> y;
  int orientation = 1;
  bool at_most = false;   // A side that is shorter than the rectangle's stays as it is.
  bool in_depth = false;  // The rows are a volume's slices, and it keeps all of each.

  // The rectangle in the stored pixels. Throws kBadStep where it is not all inside them.
  [[nodiscard]] Rect Source(const Shape& input) const {
    const auto [across, down, channels, type] = Displayed(input, orientation);
    Rect shown{0, 0,
               in_depth  ? across
               : at_most ? std::min(width, across)
                         : width,
               at_most ? std::min(height, down) : height};
    shown.x = x.value_or(Centred(across - shown.width));
    shown.y = y.value_or(Centred(down - shown.height));
    if (shown.x >= 0 && shown.y >= 0 && shown.width <= across - shown.x &&
        shown.height <= down - shown.y) {
      return StoredRect(shown, orientation, input);
    }
    using std::to_string;
    if (in_depth) {
      throw Error(Reason::kBadStep,
                  "a crop of " + to_string(height) + " slices" +
                      (y ? " at z=" + to_string(*y) : "") + " goes past the end of a volume of " +
                      to_string(down),
                  fields::kSteps);
    }
    throw Error(Reason::kBadStep,
                "a crop of " + to_string(width) + "x" + to_string(height) +
                    (x ? " at x=" + to_string(*x) : "") +
                    (y ? (x ? ", y=" : " at y=") + to_string(*y) : "") +
                    " goes past the edge of an image of " + to_string(across) + "x" +
                    to_string(down),
                fields::kSteps);
  }

  static constexpr bool kChannelsApart = true;
  static constexpr bool kDiffersByImage = true;  // So a batch of random crops is one launch.
  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kInputType,
                                  Traits::Position::kMatters};
  static Channels OutputChannels(const Channels& input) { return input; }
  [[nodiscard]] Geometry OutputGeometry(const InputShapes& in) const {
    const Rect source = Source(in.input);
    return {source.width, source.height, {.x = {1, 1.0 * source.x}, .y = {1, 1.0 * source.y}}};
  }
  [[nodiscard]] Rect InputRect(const InputShapes& in, Rect output) const {
    const Rect source = Source(in.input);
    output.x += source.x;
    output.y += source.y;
    return output;
  }
  static ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) {
    return input;
  }
  static Cost CostOf(const InputShapes& /*in*/, const Shape& output) {
    return {CountSamples(output)};
  }

  bool operator==(const Crop&) const = default;
};

}  // namespace sluice
