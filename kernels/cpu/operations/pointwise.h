#pragma once

#include "common/operations/pointwise.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

Tiling TilingOf(const Pointwise& pointwise, const Shape& output);
TileWriter PrepareTiles(const Pointwise& pointwise, const PassSetup& setup);
inline Pointwise Transposed(const Pointwise& pointwise) { return pointwise; }

}  // namespace sluice::cpu
