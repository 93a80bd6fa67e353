#pragma once

#include "common/operations/footprint_rank.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

Tiling TilingOf(const FootprintRank& rank, const Shape& output);
TileWriter PrepareTiles(const FootprintRank& rank, const PassSetup& setup);

}  // namespace sluice::cpu
