#pragma once

#include <cstdint>
#include <vector>

#include "common/operations/clahe_tables.h"
#include "kernels/cpu/measures.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const ClaheTables& /*tables*/, const Shape& output) {
  return TableTiling(output, sizeof(std::int64_t) * output.width);
}

inline TileWriter PrepareTiles(const ClaheTables& tables, const PassSetup& /*setup*/) {
  return [&tables](const Operands& images, const Rect& row) {
    const ClaheGrid& grid = tables.grid;
    const Shape& shape = images.input.shape;
    const int width = grid.TileWidth(shape.width, shape.height);
    const int height = grid.TileHeight(shape.width, shape.height);
    std::vector<std::uint64_t> counts(grid.levels);
    const Rect part{row.y % grid.across * width, row.y / grid.across * height, width, height};
    ForEachStretch(
        images.input, part,
        [tables, channels = shape.channels, all = counts.data()](const float* pixel, int count) {
          for (; count > 0; --count, pixel += channels) {
            const int level = tables.LevelOf([pixel](int c) { return pixel[c]; });
            if (level >= 0) ++all[level];
          }
        });
    tables.Equalise(counts, TableRow(images, row.y));
  };
}

}  // namespace sluice::cpu
