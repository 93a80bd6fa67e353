#pragma once

#include "common/operations/extremum.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

Tiling TilingOf(const Extremum& extremum, const Shape& output);
TileWriter PrepareTiles(const Extremum& extremum, const PassSetup& setup);

inline Extremum Transposed(Extremum extremum) {
  std::swap(extremum.window.width, extremum.window.height);
  return extremum;
}

}  // namespace sluice::cpu
