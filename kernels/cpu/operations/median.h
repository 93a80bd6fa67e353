#pragma once

#include "common/operations/median.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

Tiling TilingOf(const Median& median, const Shape& output);
TileWriter PrepareTiles(const Median& median, const PassSetup& setup);

inline Median Transposed(Median median) {
  std::swap(median.window.width, median.window.height);
  return median;
}

}  // namespace sluice::cpu
