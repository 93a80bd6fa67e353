#pragma once

#include <algorithm>

#include "common/operations/known_table.h"
#include "kernels/cpu/measures.h"

namespace sluice::cpu {

inline Tiling TilingOf(const KnownTable& /*table*/, const Shape& output) {
  return TableTiling(output, 0);
}

inline TileWriter PrepareTiles(const KnownTable& table, const PassSetup& /*setup*/) {
  return [&table](const Operands& images, const Rect& /*tile*/) {
    std::ranges::copy(*table.values, TableRow(images, 0));
  };
}

}  // namespace sluice::cpu
