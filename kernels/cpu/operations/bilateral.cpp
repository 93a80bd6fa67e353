#include "kernels/cpu/operations/bilateral.h"

#include <algorithm>
#include <cmath>

#include "kernels/cpu/patch.h"
#include "kernels/cpu/simd.h"
#include "kernels/cpu/simd_nonlinear.h"

namespace sluice::cpu {
namespace {

constexpr double kMostTapsInTile = 2e8;
constexpr int kCostlyTileWidth = 128;
constexpr int kLeastTileRows = 5;

// Sorts each row of the patch by channel, so that vectors run along one.
void SeparateChannels(Patch<float>& patch, const Shape& shape, Checkpoint& checkpoint) {
  std::vector<float> pixels(Samples(patch.width(), shape));
  for (int y = 0; y < patch.height(); ++y) {
    checkpoint.Spend(pixels.size());
    float* out = patch.row(y);
    std::copy_n(out, pixels.size(), pixels.begin());
    for (int c = 0; c < shape.channels; ++c) {
      for (std::size_t i = c; i < pixels.size(); i += shape.channels) *out++ = pixels[i];
    }
  }
}

void SmoothTile(const Bilateral& bilateral, const Operands& images, const Rect& tile) {
  const Shape& shape = images.input.shape;
  Patch<float> patch(images.input, bilateral.sampling, bilateral.window, tile);
  SeparateChannels(patch, shape, images.input.checkpoint);
  const std::vector<int> reaches = bilateral.window.Reaches();
  const auto factor = static_cast<float>(std::sqrt(0.5));
  BilateralRow row{.reaches = reaches,
                   .row_pitch = patch.pitch(),
                   .channel_pitch = patch.width(),
                   .space = factor / bilateral.sigma_space,
                   .color = factor / bilateral.sigma_color,
                   .skips_nan = bilateral.skips_nan};
  std::vector<float> planes(3 * (tile.width + kSlack));
  std::vector<float> pixels(Samples(tile.width, shape) + kSlack);
  for (int y = 0; y < tile.height; ++y) {
    const float* centre = patch.row(y + bilateral.window.height / 2) + reaches.front();
    for (int first = 0; first < shape.channels; first += row.channels) {
      row.channels = Bilateral::IsJoint(first, shape.channels, bilateral.skips_nan) ? 3 : 1;
      SmoothBilaterally(row, centre + first * row.channel_pitch, tile.width, planes.data(),
                        images.input.checkpoint);
      for (int c = 0; c < row.channels; ++c) {
        for (int x = 0; x < tile.width; ++x) {
          pixels[Samples(x, shape) + first + c] = planes[c * (tile.width + kSlack) + x];
        }
      }
    }
    StoreRow(pixels.data(), tile, y, images.output);
  }
}

}  // namespace

// Every output goes over its whole window, beside which loading a halo costs little. So a large
// window has small tiles, and many cores can share a small image.
Tiling TilingOf(const Bilateral& bilateral, const Shape& output) {
  Tiling tiling = WindowTiling(bilateral.window, output, sizeof(float), 2);
  const double outputs = kMostTapsInTile / bilateral.window.bounds().area() / output.channels;
  if (Rect& tile = tiling.largest; tile.area() > outputs) {
    tile.width = std::min(tile.width, kCostlyTileWidth);
    tile.height =
        std::min(tile.height, std::max(kLeastTileRows, static_cast<int>(outputs / tile.width)));
  }
  return tiling;
}

TileWriter PrepareTiles(const Bilateral& bilateral, const PassSetup& /*setup*/) {
  return std::bind_front(SmoothTile, std::cref(bilateral));
}

}  // namespace sluice::cpu
