#pragma once

#include "common/operations/grey.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Grey& grey, Shape output) {
  output.channels += grey.colours - 1;  // The input's rows are the longer ones.
  return RowTiling(output);
}

inline TileWriter PrepareTiles(const Grey& grey, const PassSetup& /*setup*/) {
  return [grey](const Operands& images, const Rect& tile) {
    const std::size_t from = images.input.shape.channels;
    const std::size_t to = images.output.shape.channels;
    FloatRows rows(2, Samples(tile.width, images.input.shape));
    float* in = rows[0];
    float* out = rows[1];
    for (int y = 0; y < tile.height; ++y) {
      LoadRow(images.input, {}, tile.x, tile.y + y, tile.width, in);
      for (int channel = 0; channel < images.output.shape.channels; ++channel) {
        for (int x = 0; x < tile.width; ++x) {
          out[x * to + channel] = grey.Apply(channel, [&](int c) { return in[x * from + c]; });
        }
      }
      StoreRow(out, tile, y, images.output);
    }
  };
}

}  // namespace sluice::cpu
