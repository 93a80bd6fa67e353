#pragma once

#include "common/operations/grey.h"
#include "kernels/cpu/linear/sums.h"
#include "kernels/cpu/simd_shuffles.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Grey& grey, Shape output) {
  output.channels += grey.colours - 1;  // The input's rows are the longer ones.
  return RowTiling(output, 8);
}

inline Grey Transposed(const Grey& grey) { return grey; }

// For RGB alone, in vectors.
inline void WriteLuma(const Grey& grey, const Operands& images, const Rect& tile) {
  std::array<float, 3> weights{};
  for (int c = 0; c < 3; ++c)
    weights[c] = grey.Apply(0, [c](int at) { return at == c ? 1.0F : 0; });
  const Epilogue none;
  SumWriter writer(none, images, tile);
  for (int y = 0; y < tile.height; ++y) {
    MixChannels(images.input.At(tile.x, tile.y + y), images.input.shape.type, weights, tile.width,
                writer[y]);
    writer.Store(y, writer[y]);
  }
}

inline TileWriter PrepareTiles(const Grey& grey, const PassSetup& setup) {
  if (setup.inputs.input.channels == 3 && grey.colours == 3)
    return std::bind_front(WriteLuma, grey);
  return [grey](const Operands& images, const Rect& tile) {
    const std::size_t from = images.input.shape.channels;
    const std::size_t to = images.output.shape.channels;
    FloatRows rows(2, Samples(tile.width, images.input.shape));
    float* in = rows[0];
    float* out = rows[1];
    for (int y = 0; y < tile.height; ++y) {
      LoadRow(images.input, {}, tile.x, tile.y + y, tile.width, in);
      for (int channel = 0; channel < images.output.shape.channels; ++channel) {
        for (int x = 0; x < tile.width; ++x) {
          out[x * to + channel] = grey.Apply(channel, [&](int c) { return in[x * from + c]; });
        }
      }
      StoreRow(out, tile, y, images.output);
    }
  };
}

}  // namespace sluice::cpu
