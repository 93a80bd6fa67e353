#pragma once

#include "common/operations/remap.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Remap& /*remap*/, const Shape& output) { return RowTiling(output); }
TileWriter PrepareTiles(const Remap& remap, const PassSetup& setup);

}  // namespace sluice::cpu
