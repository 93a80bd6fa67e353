#pragma once

#include "common/base/samples.h"
#include "common/operations/pick.h"
#include "kernels/cpu/border_runs.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Pick& /*pick*/, const Shape& output) { return RowTiling(output, 2); }

inline TileWriter PrepareTiles(const Pick& pick, const PassSetup& /*setup*/) {
  return [&pick](const Operands& images, const Rect& tile) {
    const std::size_t sample = SampleBytes(images.input.shape.type);
    const auto from_step = static_cast<std::ptrdiff_t>(PixelBytes(images.input.shape));
    const auto to_step = static_cast<std::ptrdiff_t>(PixelBytes(images.output.shape));
    for (int y = tile.y; y < tile.y + tile.height; ++y) {
      for (std::size_t c = 0; c < pick.sources.size(); ++c) {
        CopyPixels(images.input.At(tile.x, y) + pick.sources[c] * sample, from_step,
                   images.output.At(tile.x, y) + c * sample, to_step, tile.width, sample);
      }
    }
  };
}

}  // namespace sluice::cpu
