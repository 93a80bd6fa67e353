#pragma once

#include "common/operations/nl_means.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

Tiling TilingOf(const NlMeans& means, const Shape& output);
TileWriter PrepareTiles(const NlMeans& means, const PassSetup& setup);

}  // namespace sluice::cpu
