#pragma once

#include "common/operations/resample.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

Tiling TilingOf(const Resample& resample, const Shape& output);
TileWriter PrepareTiles(const Resample& resample, const PassSetup& setup);

}  // namespace sluice::cpu
