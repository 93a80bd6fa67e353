#include "kernels/cpu/tile_kernel.h"

#include <algorithm>

namespace sluice::cpu {
namespace {

// A tile of floats about fits the second cache.
constexpr int kTileRowSamples = 1024;
constexpr int kTileRows = 120;

}  // namespace

Rect LargestTile(const Shape& output, int row_samples, const Footprint& least) {
  const int width = std::min(output.width, std::max(least.width, row_samples / output.channels));
  const int height = std::max({least.height, kTileRows, 4 * kTileRowSamples / width});
  return {.width = width, .height = std::min(output.height, height)};
}

Tiling RowTiling(const Shape& output) { return WindowTiling({}, output, sizeof(float), 2); }

// In a tile smaller than the window, most of the work would go on the halo.
Tiling WindowTiling(const Footprint& window, const Shape& output, std::size_t sample_bytes,
                    std::size_t copies) {
  const auto bytes = [=](const Rect& tile) {
    return FloatRows::Pitch(Samples(tile.width + window.width - 1, output)) *
           (tile.height + window.height - 1) * sample_bytes * copies;
  };
  return {LargestTile(output, kTileRowSamples * sizeof(float) / sample_bytes, window), bytes};
}

}  // namespace sluice::cpu
