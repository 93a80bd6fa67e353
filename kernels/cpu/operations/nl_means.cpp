#include "kernels/cpu/operations/nl_means.h"

#include <algorithm>

#include "kernels/cpu/nonlinear/simd_nl_means.h"
#include "kernels/cpu/padded_rows.h"

namespace sluice::cpu {
namespace {

// Its planes and sums stay in the second cache, through all the offsets.
constexpr Rect kPatchTile{0, 0, 128, 48};

// `count` channels from `first`, which are compared together. The means replace them in `results`.
void WeighChannels(const NlMeans& means, const FloatRows& pixels, const PaddedTile& padded,
                   int first, int count, const Rect& tile, FloatRows& results) {
  const std::size_t channels = padded.image.shape.channels;
  const int rows = padded.rect.height;
  FloatRows planes(count * rows, padded.rect.width);
  for (int row = 0; row < count * rows; ++row) {
    const float* from = pixels[row % rows] + first + row / rows;
    for (int x = 0; x < padded.rect.width; ++x) planes[row][x] = from[x * channels];
  }
  FloatRows sums((count + 1) * tile.height, tile.width);
  FloatRows distances(means.patch + 1, tile.width + means.patch);
  const int reach = means.search / 2;
  const PatchPlanes work{
      planes[reach] + reach, planes.pitch(),   planes.pitch() * rows, count,   tile.width,
      tile.height,           means.patch,      means.Falloff(),       sums[0], sums.pitch(),
      distances[0],          distances.pitch()};
  for (int dy = -reach; dy <= reach; ++dy) {
    for (int dx = -reach; dx <= reach; ++dx) {
      padded.image.checkpoint.Spend(
          StepsFor(16 + means.patch, std::size_t{1} * tile.width * tile.height));
      WeighPatches(work, dy * static_cast<std::ptrdiff_t>(planes.pitch()) + dx);
    }
  }
  for (int y = 0; y < tile.height; ++y) {
    const float* weights = sums[y * (count + 1) + count];
    for (int c = 0; c < count; ++c) {
      for (int x = 0; x < tile.width; ++x) {
        if (weights[x] > 0)
          results[y][x * channels + first + c] = sums[y * (count + 1) + c][x] / weights[x];
      }
    }
  }
}

void WriteNlMeans(const NlMeans& means, const Operands& images, const Rect& tile) {
  const Shape& shape = images.input.shape;
  const PaddedTile padded(images.input, means.sampling, means.window().bounds(), tile);
  FloatRows pixels(padded.rect.height, padded.samples(), images.input.checkpoint);
  for (int row = 0; row < padded.rect.height; ++row) padded.LoadRow(row, pixels[row]);
  FloatRows results(tile.height, Samples(tile.width, shape));
  for (int y = 0; y < tile.height; ++y)
    LoadRow(images.input, {}, tile.x, tile.y + y, tile.width, results[y]);
  for (int c = 0; c < (means.joint ? 1 : shape.channels); ++c) {
    WeighChannels(means, pixels, padded, c, means.joint ? 3 : 1, tile, results);
  }
  for (int y = 0; y < tile.height; ++y) StoreRow(results[y], tile, y, images.output);
}

}  // namespace

Tiling TilingOf(const NlMeans& means, const Shape& output) {
  const auto bytes = [window = means.window(), output](const Rect& tile) {
    return 4 * sizeof(float) * Samples(tile.width + window.width, output) *
           (tile.height + window.height);
  };
  return {
      {0, 0, std::min(kPatchTile.width, output.width), std::min(kPatchTile.height, output.height)},
      bytes,
      false};
}

TileWriter PrepareTiles(const NlMeans& means, const PassSetup& /*setup*/) {
  return std::bind_front(WriteNlMeans, std::cref(means));
}

}  // namespace sluice::cpu
