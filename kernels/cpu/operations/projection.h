#pragma once

#include <algorithm>
#include <vector>

#include "common/operations/projection.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Projection& /*projection*/, const Shape& output) {
  return RowTiling(output, 2);
}

inline TileWriter PrepareTiles(const Projection& projection, const PassSetup& /*setup*/) {
  return [projection](const Operands& images, const Rect& tile) {
    std::vector<Projection::Total> totals(Samples(tile.width, images.input.shape));
    FloatRows rows(1, totals.size());
    float* const row = rows[0];
    for (int y = 0; y < images.input.shape.height; ++y) {
      LoadRow(images.input, {}, tile.x, y, tile.width, row);
      for (std::size_t x = 0; x < totals.size(); ++x) projection.Add(row[x], totals[x]);
    }
    std::ranges::transform(totals, row,
                           [&](const auto& total) { return projection.Result(total); });
    StoreRow(row, tile, 0, images.output);
  };
}

}  // namespace sluice::cpu
