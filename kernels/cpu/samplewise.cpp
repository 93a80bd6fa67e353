#include "kernels/cpu/operations.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/simd.h"

namespace sluice::cpu {

void Run(const AlphaResolve& resolve, const Operands& images, const Tile& tile) {
  const int channels = images.input.shape.channels;
  const std::size_t count = Samples(tile.width, images.input.shape);
  FloatRows row(1, count);
  for (int y = 0; y < tile.height; ++y) {
    LoadRow(images.input, {}, tile.x, tile.y + y, tile.width, row[0]);
    for (float* pixel = row[0]; pixel < row[0] + count; pixel += channels) {
      const float alpha = pixel[channels - 1];
      for (int c = 0; c < channels - 1; ++c) {
        pixel[c] = resolve.Colour(pixel[c], alpha, images.output.shape.type);
      }
      pixel[channels - 1] = alpha * resolve.alpha_gain;
    }
    StoreRow(row[0], tile, y, images.output);
  }
}

void Run(const Pointwise& operation, const Operands& images, const Tile& tile) {
  const int channels = images.input.shape.channels;
  const std::size_t count = Samples(tile.width, images.input.shape);
  FloatRows rows(3, count);
  float* a = rows[0];
  float* b = rows[1];
  float* result = rows[2];
  for (int y = 0; y < tile.height; ++y) {
    LoadRow(images.input, {}, tile.x, tile.y + y, tile.width, a);
    LoadRow(images.second, {}, tile.x, tile.y + y, tile.width, b);
    ApplyToEach(operation, a, b, count, result);
    KeepChannel(operation.keeps_a ? a : b, operation.kept_channel, operation.kept_gain, channels,
                count, result);
    StoreRow(result, tile, y, images.output);
  }
}

}  // namespace sluice::cpu
