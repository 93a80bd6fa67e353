#pragma once

#include "common/operations/projection.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Projection& /*projection*/, const Shape& output) {
  return RowTiling(output, 4);
}
TileWriter PrepareTiles(const Projection& projection, const PassSetup& setup);

}  // namespace sluice::cpu
