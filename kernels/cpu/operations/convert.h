#pragma once

#include "common/operations/convert.h"
#include "common/plan/any_sample.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Convert& /*convert*/, const Shape& output) {
  return RowTiling(output, 2);
}

inline TileWriter PrepareTiles(const Convert& convert, const PassSetup& /*setup*/) {
  return [convert](const Operands& images, const Rect& tile) {
    const SampleType from = images.input.shape.type;
    const SampleType to = images.output.shape.type;
    const std::size_t count = Samples(tile.width, images.input.shape);
    for (int y = tile.y; y < tile.y + tile.height; ++y) {
      const std::byte* in = images.input.At(tile.x, y);
      std::byte* out = images.output.At(tile.x, y);
      for (std::size_t i = 0; i < count; ++i)
        WriteAnySample(out, to, i, convert(ReadAnySample(in, from, i)));
    }
  };
}

}  // namespace sluice::cpu
