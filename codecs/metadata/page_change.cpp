#include "codecs/metadata/page_change.h"

#include <algorithm>
#include <utility>

#include "common/plan/geometry.h"

namespace sluice::codecs {
namespace {

// Whether an edge of the result lies inside the input, or with a `sign` of -1 outside it.
bool HasEdgeInside(const PageChange& change, double sign) {
  const auto along = [&](const LinearMap& map, int before, int after) {
    constexpr double kRoundingError = 1e-4;
    return std::max(sign * map(0), sign * (before - map(after))) > kRoundingError;
  };
  return along(change.coordinates.x, change.from.width, change.SideAlong(0)) ||
         along(change.coordinates.y, change.from.height, change.SideAlong(1));
}

}  // namespace

void PageChange::TurnUpright(int orientation) {
  if (std::exchange(upright, true)) return;
  turn = orientation;
  if (exchanges_sides()) std::swap(to.width, to.height);
}

bool PageChange::exchanges_sides() const { return ExchangesSides(turn); }

LinearMap PageChange::MirrorAlong(int axis) const {
  const bool mirrors = axis == 0 ? StartsAtRight(turn) : StartsAtBottom(turn);
  return mirrors ? LinearMap{-1, 1.0 * SideAlong(axis)} : LinearMap{};
}

LinearMap PageChange::MapAlong(int axis) const {
  return (axis == 0 ? coordinates.x : coordinates.y).After(MirrorAlong(axis));
}

bool PageChange::crops() const { return HasEdgeInside(*this, 1); }

bool PageChange::pads() const { return HasEdgeInside(*this, -1); }

bool PageChange::changes_colours() const {
  for (int channel = 0; channel < std::min<int>(layout.colours, std::ssize(picked)); ++channel) {
    if (picked[channel] != channel) return true;
  }
  return source_layout.colours != layout.colours;
}

bool PageChange::changes_channels() const {
  return changes_colours() || from.channels != to.channels ||
         (!picked.empty() && !keeps_other_channels());
}

bool PageChange::mixes_channels() const {
  for (int channel = 0; channel < to.channels; ++channel) {
    if (!ChannelInInput(channel)) return true;
  }
  return false;
}

bool PageChange::keeps_other_channels() const {
  const int shift = source_layout.colours - layout.colours;
  for (int channel = layout.colours; channel < std::ssize(picked); ++channel) {
    if (picked[channel] != channel + shift) return false;
  }
  return from.channels - to.channels == shift && source_layout.alpha == layout.alpha;
}

std::optional<int> PageChange::ChannelInInput(int channel) const {
  if (channel < std::ssize(picked)) {
    return picked[channel] >= 0 ? std::optional(picked[channel]) : std::nullopt;
  }
  if (channel < layout.colours) return changes_colours() ? std::nullopt : std::optional(channel);
  if (!keeps_other_channels()) return std::nullopt;
  return channel - layout.colours + source_layout.colours;
}

std::optional<LinearMap> PageChange::MapAlongChannels() const {
  if (picked.empty() || mixes_channels()) return std::nullopt;
  const int step = picked.size() > 1 ? picked[1] - picked[0] : 1;
  const auto uneven = [&](int one, int next) { return next - one != step; };
  if (step == 0 || std::ranges::adjacent_find(picked, uneven) != picked.end()) return std::nullopt;
  return LinearMap{1.0 * step, picked[0] + 0.5 - 0.5 * step};
}

std::optional<int> PageChange::PickedAxis() const {
  const auto along = std::ranges::find(source_axes, from.channels);
  if (along == source_axes.end() || !MapAlongChannels()) return std::nullopt;
  return static_cast<int>(along - source_axes.begin());
}

}  // namespace sluice::codecs
