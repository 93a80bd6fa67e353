#pragma once

#include "common/operations/grey.h"
#include "kernels/cpu/linear/sums.h"
#include "kernels/cpu/pixel_tiles.h"
#include "kernels/cpu/simd_shuffles.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Grey& grey, Shape output) {
  output.channels += grey.colours - 1;  // The input's rows are the longer ones.
  return RowTiling(output, 8);
}

inline Grey Transposed(const Grey& grey) { return grey; }

// For RGB alone, in vectors.
inline void WriteLuma(const Operands& images, const Rect& tile) {
  constexpr std::array kWeights{Luma(1, 0, 0), Luma(0, 1, 0), Luma(0, 0, 1)};
  const Epilogue none;
  SumWriter writer(none, images, tile);
  for (int y = 0; y < tile.height; ++y) {
    MixChannels(images.input.At(tile.x, tile.y + y), images.input.shape.type, kWeights, tile.width,
                writer[y]);
    writer.Store(y, writer[y]);
  }
}

inline TileWriter PrepareTiles(const Grey& grey, const PassSetup& setup) {
  if (setup.inputs.input.channels == 3 && grey.colours == 3) return WriteLuma;
  return PrepareTiles<Grey>(grey, setup);
}

}  // namespace sluice::cpu
