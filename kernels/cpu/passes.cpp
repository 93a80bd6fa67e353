#include "kernels/cpu/passes.h"

#include <algorithm>
#include <cmath>
#include <variant>

#include "kernels/border.h"
#include "kernels/cpu/simd.h"

namespace sluice::cpu {
namespace {

constexpr int kCachedFloats = 64 << 10;  // A tile's ring of rows: a part of any L2 cache.
constexpr int kLeastRowSamples = 256;
constexpr int kMostRowSamples = 4096;
constexpr int kLeastTileRows = 64;

template <class View>
auto* PixelAt(const View& image, int x, int y) {
  const std::size_t pixel = static_cast<std::size_t>(y) * image.shape.width + x;
  return image.data + pixel * image.shape.channels * SampleBytes(image.shape.type);
}

std::size_t Samples(int pixels, const Shape& shape) {
  return static_cast<std::size_t>(pixels) * shape.channels;
}

// Reads `count` pixels from (x, y), any of which may be outside the image.
void LoadRow(ConstImageView image, const Sampling& sampling, int x, int y, int count, float* out) {
  const Shape& shape = image.shape;
  const int source_y = BorderIndex(y, shape.height, sampling.border);
  for (int i = 0; i < count;) {
    const int source_x = BorderIndex(x + i, shape.width, sampling.border);
    const int run =
        x + i == source_x && source_x != kOutside ? std::min(count - i, shape.width - source_x) : 1;
    if (source_x == kOutside || source_y == kOutside) {
      std::fill_n(out + Samples(i, shape), Samples(run, shape), sampling.border_value);
    } else {
      ToFloat(PixelAt(image, source_x, source_y), shape.type, Samples(run, shape),
              out + Samples(i, shape));
    }
    i += run;
  }
  if (!sampling.premultiply) return;
  const int alpha = shape.channels - 1;
  for (float* pixel = out; pixel < out + Samples(count, shape); pixel += shape.channels) {
    for (int c = 0; c < alpha; ++c) pixel[c] *= pixel[alpha];
  }
}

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

Tile LargestTile(const Kernel* kernel, const Shape& shape) {
  const int ring_rows = kernel != nullptr ? kernel->height() : 1;
  const int row_samples = std::clamp(kCachedFloats / ring_rows, kLeastRowSamples, kMostRowSamples);
  const int width = std::clamp(row_samples / shape.channels, 1, shape.width);
  // Every tile fills its ring anew. Where that filters the rows, it should be many rings high.
  const int rings = kernel != nullptr && TakesTwoPasses(*kernel) ? 8 * ring_rows : 0;
  return {.width = width,
          .height = std::max({kLeastTileRows, rings, kCachedFloats / (width * 16)})};
}

// Goes down the tile with a ring of the float rows under the kernel, so that each input row is
// converted once. For a separable kernel the ring holds rows that are already filtered across.
void Run(const Correlation& correlation, ConstImageView input, ImageView output, const Tile& tile) {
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

void Run(const AlphaResolve& resolve, ConstImageView input, ImageView output, const Tile& tile) {
  const int channels = input.shape.channels;
  const std::size_t count = Samples(tile.width, input.shape);
  std::vector<float> row(count + kSlack);
  for (int y = tile.y; y < tile.y + tile.height; ++y) {
    ToFloat(PixelAt(input, tile.x, y), input.shape.type, count, row.data());
    for (float* pixel = row.data(); pixel < row.data() + count; pixel += channels) {
      const float alpha = pixel[channels - 1];
      for (int c = 0; c < channels - 1; ++c) {
        pixel[c] = resolve.Colour(pixel[c], alpha, output.shape.type);
      }
      pixel[channels - 1] = alpha * resolve.alpha_gain;
    }
    FromFloat(row.data(), count, output.shape.type, PixelAt(output, tile.x, y));
  }
}

}  // namespace

std::vector<Tile> CutIntoTiles(const Pass& pass, const Shape& shape) {
  const auto* correlation = std::get_if<Correlation>(&pass.operation);
  const auto [left, top, width, height] =
      LargestTile(correlation != nullptr ? correlation->kernel.get() : nullptr, shape);
  std::vector<Tile> tiles;
  for (int y = top; y < shape.height; y += height) {
    for (int x = left; x < shape.width; x += width) {
      tiles.push_back({x, y, std::min(width, shape.width - x), std::min(height, shape.height - y)});
    }
  }
  return tiles;
}

std::size_t TileBytes(const Kernel& kernel, const Shape& shape) {
  return Rows(kernel, LargestTile(&kernel, shape).width, shape).floats * sizeof(float);
}

void RunPass(const Pass& pass, ConstImageView input, ImageView output, const Tile& tile) {
  std::visit([&](const auto& operation) { Run(operation, input, output, tile); }, pass.operation);
}

}  // namespace sluice::cpu
