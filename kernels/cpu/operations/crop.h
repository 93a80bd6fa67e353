#pragma once

#include <cstring>

#include "common/operations/crop.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Crop& /*crop*/, const Shape& output) { return RowTiling(output); }

inline TileWriter PrepareTiles(const Crop& crop, const PassSetup& setup) {
  return [source = crop.Source(setup.inputs.input)](const Operands& images, const Rect& tile) {
    const Shape& shape = images.output.shape;
    for (int y = tile.y; y < tile.y + tile.height; ++y) {
      std::memcpy(images.output.At(tile.x, y), images.input.At(source.x + tile.x, source.y + y),
                  Samples(tile.width, shape) * SampleBytes(shape.type));
    }
  };
}

}  // namespace sluice::cpu
