#pragma once

#include "common/operations/alpha_resolve.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const AlphaResolve& /*resolve*/, const Shape& output) {
  return RowTiling(output);
}

inline AlphaResolve Transposed(const AlphaResolve& resolve) { return resolve; }

inline TileWriter PrepareTiles(const AlphaResolve& resolve, const PassSetup& /*setup*/) {
  return [&resolve](const Operands& images, const Rect& tile) {
    const int channels = images.input.shape.channels;
    const std::size_t count = Samples(tile.width, images.input.shape);
    FloatRows row(1, count);
    for (int y = 0; y < tile.height; ++y) {
      LoadRow(images.input, {}, tile.x, tile.y + y, tile.width, row[0]);
      for (float* pixel = row[0]; pixel < row[0] + count; pixel += channels) {
        const float alpha = pixel[channels - 1];
        for (int c = 0; c < channels - 1; ++c) {
          pixel[c] = resolve.Colour(pixel[c], alpha, images.output.shape.type);
        }
        pixel[channels - 1] = resolve.Alpha(alpha);
      }
      StoreRow(row[0], tile, y, images.output);
    }
  };
}

}  // namespace sluice::cpu
