#pragma once

#include "common/operations/bilateral.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

Tiling TilingOf(const Bilateral& bilateral, const Shape& output);
TileWriter PrepareTiles(const Bilateral& bilateral, const PassSetup& setup);

inline Bilateral Transposed(Bilateral bilateral) {
  std::swap(bilateral.window.width, bilateral.window.height);
  return bilateral;
}

}  // namespace sluice::cpu
