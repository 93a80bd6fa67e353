#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "common/plan/image_change.h"

// What metadata must follow: the change from a decoded page to the page that is written.
namespace sluice::codecs {

// Where a position along one side of the input lies in the result. Both count from the outer corner
// of the first pixel.
constexpr double ToResult(const LinearMap& map, double position) {
  return (position - map.offset) / map.scale;
}

struct PageChange : ImageChange {
  ChannelLayout source_layout;
  // For a file's first page, whose metadata may describe the others too: the changes of them all,
  // in order. Otherwise null.
  const std::vector<PageChange>* all_pages = nullptr;

  // Whether a pixel has another size.
  [[nodiscard]] bool scales() const { return coordinates.x.scale != 1 || coordinates.y.scale != 1; }
  // Whether the result's edges lie elsewhere in the scene than the input's.
  [[nodiscard]] bool crops() const {
    const auto cuts = [](const LinearMap& map, int before, int after) {
      constexpr double kRoundingError = 1e-4;
      return std::abs(map(0)) + std::abs(map(after) - before) > kRoundingError;
    };
    return cuts(coordinates.x, from.width, to.width) || cuts(coordinates.y, from.height, to.height);
  }

  [[nodiscard]] bool changes_colours() const { return source_layout.colours != layout.colours; }
  [[nodiscard]] bool changes_channels() const {
    return changes_colours() || from.channels != to.channels;
  }
  // Whether alpha and the extra channels are all still there, after the colours.
  [[nodiscard]] bool keeps_other_channels() const {
    return from.channels - source_layout.colours == to.channels - layout.colours &&
           source_layout.alpha == layout.alpha;
  }
  // The number that a channel of the input has in the result. Nothing where it is gone, is mixed
  // with others, or cannot be traced.
  [[nodiscard]] std::optional<int> ChannelInResult(int channel) const {
    if (!changes_channels()) return channel;
    if (channel < source_layout.colours || !keeps_other_channels()) return std::nullopt;
    return channel - source_layout.colours + layout.colours;
  }
};

}  // namespace sluice::codecs
