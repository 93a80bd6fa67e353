#include <algorithm>

#include "kernels/cpu/operations.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/simd.h"

namespace sluice::cpu {
namespace {

constexpr int kCachedFloats = 64 << 10;  // A tile's ring of rows: a part of any L2 cache.
constexpr int kLeastRowSamples = 256;
constexpr int kMostRowSamples = 4096;
constexpr int kLeastTileRows = 64;

// Turns one row of sums into output. `spare` is room for a row.
void FinishRow(const Finish& finish, ConstImageView input, ImageView output, const Tile& row,
               float* sums, float* spare) {
  const std::size_t count = Samples(row.width, input.shape);
  if (finish.reads_input()) ToFloat(PixelAt(input, row.x, row.y), input.shape.type, count, spare);
  Combine(sums, finish.gain, finish.input_gain != 0 ? spare : nullptr, finish.input_gain,
          finish.offset, count);
  if (finish.kept_channel != kNoChannel) {
    for (std::size_t i = finish.kept_channel; i < count; i += input.shape.channels) {
      sums[i] = spare[i] * finish.kept_gain;
    }
  }
  FromFloat(sums, count, output.shape.type, PixelAt(output, row.x, row.y));
}

bool TakesTwoPasses(const Kernel& kernel) {
  return kernel.separable() && kernel.width() > 1 && kernel.height() > 1;
}

// The floats that a tile works in: a row of sums, a spare row, and the ring.
struct Rows {
  Rows(const Kernel& kernel, int tile_width, const Shape& shape)
      : padded_pitch(Samples(tile_width + kernel.width() - 1, shape) + kSlack),
        ring_pitch(TakesTwoPasses(kernel) ? Samples(tile_width, shape) + kSlack : padded_pitch),
        floats(2 * padded_pitch + ring_pitch * kernel.height()) {}

  std::size_t padded_pitch;
  std::size_t ring_pitch;
  std::size_t floats;
};

}  // namespace

Tile LargestTile(const Kernel& kernel, const Shape& shape) {
  const int row_samples =
      std::clamp(kCachedFloats / kernel.height(), kLeastRowSamples, kMostRowSamples);
  const int width = std::clamp(row_samples / shape.channels, 1, shape.width);
  // Every tile fills its ring anew. Where that filters the rows, it should be many rings high.
  const int rings = TakesTwoPasses(kernel) ? 8 * kernel.height() : 0;
  return {.width = width,
          .height = std::max({kLeastTileRows, rings, kCachedFloats / (width * 16)})};
}

std::size_t TileFloats(const Kernel& kernel, const Shape& shape) {
  return Rows(kernel, LargestTile(kernel, shape).width, shape).floats;
}

// Goes down the tile with a ring of the float rows under the kernel, so that each input row is
// converted once. For a separable kernel the ring holds rows that are already filtered across.
void Run(const Correlation& correlation, const Operands& images, const Tile& tile) {
  const auto& [input, second, output] = images;
  const Kernel& kernel = *correlation.kernel;
  const bool two_passes = TakesTwoPasses(kernel);
  const std::vector<float> dense = two_passes ? std::vector<float>() : kernel.Dense();
  const int padded_width = tile.width + kernel.width() - 1;
  const std::size_t stride = input.shape.channels;
  const std::size_t count = Samples(tile.width, input.shape);
  const auto [padded_pitch, ring_pitch, floats] = Rows(kernel, tile.width, input.shape);

  std::vector<float> memory(floats);
  float* sums = memory.data();
  float* spare = sums + padded_pitch;
  std::vector<float*> ring(kernel.height());
  for (std::size_t i = 0; i < ring.size(); ++i) ring[i] = spare + padded_pitch + i * ring_pitch;

  for (int y = 1 - kernel.height(); y < tile.height; ++y) {
    std::rotate(ring.begin(), ring.begin() + 1, ring.end());
    LoadRow(input, correlation.sampling, tile.x - kernel.anchor_x(),
            tile.y + y + kernel.height() - 1 - kernel.anchor_y(), padded_width,
            two_passes ? spare : ring.back());
    if (two_passes) WeightedSum({&spare, 1}, kernel.row(), stride, count, ring.back());
    if (y < 0) continue;
    WeightedSum(ring, two_passes ? kernel.column() : dense, stride, count, sums);
    FinishRow(correlation.finish, input, output, {tile.x, tile.y + y, tile.width, 1}, sums, spare);
  }
}

}  // namespace sluice::cpu
