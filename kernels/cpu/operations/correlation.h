#pragma once

#include "common/operations/correlation.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

Tiling TilingOf(const Correlation& correlation, const Shape& output);
TileWriter PrepareTiles(const Correlation& correlation, const PassSetup& setup);
Correlation Transposed(Correlation correlation);

}  // namespace sluice::cpu
