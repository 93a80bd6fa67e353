#pragma once

#include "common/operations/recolour.h"
#include "kernels/cpu/pixel_tiles.h"

namespace sluice::cpu {

TileWriter PrepareTiles(const Recolour& recolour, const PassSetup& setup);

}  // namespace sluice::cpu
