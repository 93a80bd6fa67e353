#pragma once

#include "common/operations/pointwise.h"
#include "kernels/cpu/simd.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Pointwise& /*pointwise*/, const Shape& output) {
  return RowTiling(output);
}

inline TileWriter PrepareTiles(const Pointwise& pointwise, const PassSetup& /*setup*/) {
  return [&pointwise](const Operands& images, const Rect& tile) {
    const std::size_t count = Samples(tile.width, images.input.shape);
    FloatRows rows(3, count);
    float* a = rows[0];
    float* b = rows[1];
    float* result = rows[2];
    for (int y = 0; y < tile.height; ++y) {
      LoadRow(images.input, {}, tile.x, tile.y + y, tile.width, a);
      LoadRow(images.second_input, {}, tile.x, tile.y + y, tile.width, b);
      ApplyToEach(pointwise.function, pointwise.absolute, a, b, count, result);
      FinishRow(pointwise.epilogue, result, pointwise.epilogue_reads_second ? b : a, tile, y,
                images.output);
    }
  };
}

}  // namespace sluice::cpu
