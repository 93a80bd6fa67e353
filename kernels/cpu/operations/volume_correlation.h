#pragma once

#include "common/operations/volume_correlation.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

Tiling TilingOf(const VolumeCorrelation& correlation, const Shape& output);
TileWriter PrepareTiles(const VolumeCorrelation& correlation, const PassSetup& setup);

}  // namespace sluice::cpu
