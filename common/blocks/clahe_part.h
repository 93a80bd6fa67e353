#pragma once

#include "common/operations/clahe.h"

namespace sluice {

// The operation for a block that holds these places of an image of the shape `whole`.
inline Clahe ClaheOfBlock(Clahe clahe, const Shape& whole, const Selections& held) {
  const auto along = [](const Selection& places, int side, int tiles) {
    Clahe::Part part{side, places};
    for (const Interval interval : places.intervals()) {
      if (interval.count == 0) continue;
      const int first = Clahe::Between(interval.first, side, tiles).first;
      const int last = Clahe::Between(interval.end() - 1, side, tiles).second;
      part.tiles = part.tiles.With(Interval{first, last - first + 1});
    }
    return part;
  };
  const ClaheGrid& grid = clahe.grid;
  clahe.across =
      along(held.Along(Axis::kX), grid.TileWidth(whole.width, whole.height), grid.across);
  clahe.down = along(held.Along(Axis::kY), grid.TileHeight(whole.width, whole.height), grid.down);
  return clahe;
}

}  // namespace sluice
