#pragma once

#include "common/operations/tones.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Tones& /*tones*/, const Shape& output) { return RowTiling(output, 2); }
inline Tones Transposed(const Tones& tones) { return tones; }
TileWriter PrepareTiles(const Tones& tones, const PassSetup& setup);

}  // namespace sluice::cpu
