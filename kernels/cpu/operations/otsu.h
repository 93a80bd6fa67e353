#pragma once

#include <cstdint>
#include <vector>

#include "common/operations/otsu.h"
#include "kernels/cpu/measures.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Otsu& /*otsu*/, const Shape& output) {
  return TableTiling(output, sizeof(std::uint64_t) << 16);
}

inline TileWriter PrepareTiles(const Otsu& otsu, const PassSetup& /*setup*/) {
  return [&otsu](const Operands& images, const Rect& /*tile*/) {
    const auto* extremes = reinterpret_cast<const float*>(images.second_input.data);
    const Otsu::Bins bins(otsu.levels, extremes[0], extremes[1]);
    std::vector<std::uint64_t> counts(bins.count);
    ForEachCounted(images.input, otsu.counted, [&](float sample) { ++counts[bins.Of(sample)]; });
    *TableRow(images, 0) = Otsu::Threshold(bins, counts.data());
  };
}

}  // namespace sluice::cpu
