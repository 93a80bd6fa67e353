#include "kernels/cpu/tile_kernel.h"

#include <algorithm>

namespace sluice::cpu {
namespace {

// A tile of floats about fits the second cache.
constexpr int kTileRowSamples = 1024;
constexpr int kTileRows = 120;
constexpr std::size_t kLongestRowBytes = 8 << 10;  // Long rows stream from memory best.
constexpr std::size_t kRingBytes = 320 << 10;      // A part of the second cache.

}  // namespace

Rect LargestTile(const Shape& output, int row_samples, const Footprint& least) {
  const int width = std::min(output.width, std::max(least.width, row_samples / output.channels));
  const int height = std::max({least.height, kTileRows, 4 * kTileRowSamples / width});
  return {.width = width, .height = std::min(output.height, height)};
}

Tiling RowTiling(const Shape& output, int widths) {
  return {LargestTile(output, widths * kTileRowSamples, {}), [output](const Rect& tile) {
            return 3 * FloatRows::Pitch(Samples(tile.width, output)) * sizeof(float);
          }};
}

// In a tile that is not several times the window, most of the work would go on the halo.
Tiling RingTiling(const Rect& window, const Shape& output, std::size_t sample_bytes, int rows) {
  const auto bytes = [=](const Rect& tile) {
    return (Samples(tile.width + window.width, output) + 2 * kSlack) * rows * sample_bytes;
  };
  const std::size_t row_bytes = std::min(kLongestRowBytes, kRingBytes / rows);
  const int least_width = std::clamp(4 * window.width, 1, std::max(window.width, 512));
  return {LargestTile(output, static_cast<int>(row_bytes / sample_bytes),
                      {least_width, 10 * window.height}),
          bytes};
}

}  // namespace sluice::cpu
