#pragma once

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

// Where a page lies among a file's volumes, which are counted from 0 by their first pages.
struct SlicePlace {
  int volume = 0;
  int slice = 0;
  int page = 0;  // Of the input. For a result, it is the page whose metadata it has.
};

// An axis is 0 for across, and 1 for down. Metadata follows a turn in two steps: each axis of the
// input may be mirrored, and then the two may be exchanged.
struct PageChange : ImageChange {
  ChannelLayout source_layout;
  // For a file's first page, whose metadata may describe the others too: the changes of them all,
  // in order. Otherwise null.
  const std::vector<PageChange>* all_pages = nullptr;
  std::vector<int> source_axes{};     // The input's Metadata::channel_axes.
  std::optional<SlicePlace> place{};  // In the result.

  // Ends the change with a turn from the input's `orientation`, unless the result is upright.
  void TurnUpright(int orientation);

  [[nodiscard]] bool turns() const { return turn != 1; }
  [[nodiscard]] bool exchanges_sides() const;
  // The turn's mirror alone, and all that was done along an axis of the input. Each takes a
  // position from after it to before it, so a mirror has a negative scale.
  [[nodiscard]] LinearMap MirrorAlong(int axis) const;
  [[nodiscard]] LinearMap MapAlong(int axis) const;
  // The result's pixels along an axis of the input.
  [[nodiscard]] int SideAlong(int axis) const {
    return axis == 0 ? unturned().width : unturned().height;
  }

  // Whether a pixel has another size.
  [[nodiscard]] bool scales() const { return coordinates.x.scale != 1 || coordinates.y.scale != 1; }
  // Whether the result lacks a part of the input, reaches past it, or does either.
  [[nodiscard]] bool crops() const;
  [[nodiscard]] bool pads() const;
  [[nodiscard]] bool reframes() const { return crops() || pads(); }

  // Whether other channels are the colours, or the same ones in another order.
  [[nodiscard]] bool changes_colours() const;
  // The same, while there are as many colours as before.
  [[nodiscard]] bool reorders_colours() const {
    return changes_colours() && source_layout.colours == layout.colours;
  }
  [[nodiscard]] bool changes_channels() const;
  // Whether a channel of the result is computed from several of the input.
  [[nodiscard]] bool mixes_channels() const;
  // Whether alpha and the extra channels are all still there, in order, after the colours.
  [[nodiscard]] bool keeps_other_channels() const;
  // The number that a channel of the result has in the input. Nothing where it mixes several, or
  // cannot be traced.
  [[nodiscard]] std::optional<int> ChannelInInput(int channel) const;
  // Where channels were picked at equal steps: takes a position along them from the result to the
  // input.
  [[nodiscard]] std::optional<LinearMap> MapAlongChannels() const;
  // Which of the `source_axes` that map is of. Nothing without it, or where the channels fill
  // several.
  [[nodiscard]] std::optional<int> PickedAxis() const;
};

}  // namespace sluice::codecs
