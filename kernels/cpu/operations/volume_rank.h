#pragma once

#include "common/operations/volume_rank.h"
#include "kernels/cpu/tile_kernel.h"

// The code is that of a FootprintRank.
namespace sluice::cpu {

Tiling TilingOf(const VolumeRank& rank, const Shape& output);
TileWriter PrepareTiles(const VolumeRank& rank, const PassSetup& setup);

}  // namespace sluice::cpu
