#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/cpu/operations.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/simd.h"

namespace sluice::cpu {
namespace {

void ResampleDown(const Resample& resample, const ResamplingTaps& taps, const Operands& images,
                  const Tile& tile) {
  const std::size_t count = Samples(tile.width, images.input.shape);
  const std::size_t pitch = count + kSlack;
  // Sums of this many rows at a time, which also keeps the rounding small.
  constexpr int kRowsAtOnce = 64;
  const int ring_rows = std::min(taps.pitch, kRowsAtOnce);
  std::vector<float> memory((ring_rows + 2) * pitch);
  float* sums = &memory[ring_rows * pitch];
  float* part = sums + pitch;
  std::vector<int> held(ring_rows, -1);
  std::vector<const float*> rows;
  for (int y = 0; y < tile.height; ++y) {
    const auto [first, length] = taps.runs[tile.y + y];
    const float* weights = &taps.weights[static_cast<std::size_t>(tile.y + y) * taps.pitch];
    for (int done = 0; done < length; done += kRowsAtOnce) {
      rows.clear();
      for (int at = first + done; at < first + std::min(length, done + kRowsAtOnce); ++at) {
        float* row = &memory[at % ring_rows * pitch];
        if (std::exchange(held[at % ring_rows], at) != at) {
          LoadRow(images.input, {.premultiply = resample.premultiply}, tile.x, at, tile.width, row);
        }
        rows.push_back(row);
      }
      WeightedSum(rows, {weights + done, rows.size()}, 0, count, done == 0 ? sums : part);
      if (done > 0) Combine(sums, 1, part, 1, 0, count);
    }
    StoreRow(sums, tile, y, images.output);
  }
}

// Its input is f32, from ResampleDown.
void ResampleAcross(const ResamplingTaps& taps, const Operands& images, const Tile& tile) {
  const std::size_t channels = images.input.shape.channels;
  std::vector<float> row(Samples(tile.width, images.input.shape) + kSlack);
  for (int y = 0; y < tile.height; ++y) {
    float* out = row.data();
    for (int x = tile.x; x < tile.x + tile.width; ++x) {
      const auto [first, length] = taps.runs[x];
      const float* weights = &taps.weights[static_cast<std::size_t>(x) * taps.pitch];
      const auto* in = reinterpret_cast<const float*>(PixelAt(images.input, first, tile.y + y));
      for (std::size_t c = 0; c < channels; ++c) {
        double sum = 0;
        for (int i = 0; i < length; ++i) sum += weights[i] * in[i * channels + c];
        *out++ = static_cast<float>(sum);
      }
    }
    StoreRow(row.data(), tile, y, images.output);
  }
}

}  // namespace

void Run(const AlphaResolve& resolve, const Operands& images, const Tile& tile) {
  const auto& [input, second, output] = images;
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

void Run(const Pointwise& operation, const Operands& images, const Tile& tile) {
  const int channels = images.input.shape.channels;
  const std::size_t count = Samples(tile.width, images.input.shape);
  const auto root = [](float square) { return std::sqrt(square); };
  std::vector<float> a(count + kSlack);
  std::vector<float> b(count + kSlack);
  for (int y = 0; y < tile.height; ++y) {
    LoadRow(images.input, {}, tile.x, tile.y + y, tile.width, a.data());
    LoadRow(images.second, {}, tile.x, tile.y + y, tile.width, b.data());
    for (std::size_t pixel = 0; pixel < count; pixel += channels) {
      for (int c = 0; c < channels; ++c)
        a[pixel + c] = operation.Apply(a[pixel + c], b[pixel + c], c, root);
    }
    StoreRow(a.data(), tile, y, images.output);
  }
}

void Run(const Resample& resample, const ResamplingTaps& taps, const Operands& images,
         const Tile& tile) {
  resample.vertical ? ResampleDown(resample, taps, images, tile)
                    : ResampleAcross(taps, images, tile);
}

}  // namespace sluice::cpu
