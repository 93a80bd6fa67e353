#include "kernels/cpu/operations/bilateral.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/cpu/nonlinear/simd_bilateral.h"
#include "kernels/cpu/padded_rows.h"
#include "kernels/cpu/simd_shuffles.h"

namespace sluice::cpu {
namespace {

constexpr double kMostTapsInTile = 2e8;
constexpr int kCostlyTileWidth = 128;
constexpr int kLeastTileRows = 5;
// Neighbours are summed in parts of about this many, which keeps the rounding small.
constexpr std::size_t kNeighboursAtOnce = 128;

// What turns a distance into the square root of the halvings of its weight.
float HalvingsFor(float sigma) {
  return static_cast<float>(std::sqrt(std::numbers::log2e / 2) / sigma);
}

// Smooths a row whose pixels lie `stride` apart, from `offset` in the window's rows.
void SmoothRow(const Bilateral& bilateral, std::span<const int> reaches,
               std::span<float* const> rows, std::size_t offset, std::ptrdiff_t stride,
               BilateralRow row, float* sums, Prefetch ahead, Checkpoint& checkpoint) {
  const int top = bilateral.window.height / 2;
  const float space = HalvingsFor(bilateral.sigma_space);
  offset += reaches.front() * stride;
  row.centres = rows[top] + offset;
  std::vector<Neighbour> neighbours;
  neighbours.reserve(std::min<std::size_t>(kNeighboursAtOnce, bilateral.window.bounds().area()));
  bool first = true;
  for (int y = -top; y <= top; ++y) {
    for (int x = -reaches[std::abs(y)]; x <= reaches[std::abs(y)]; ++x) {
      if (x == 0 && y == 0) continue;
      neighbours.push_back({rows[top + y] + offset + x * stride, (x * x + y * y) * space * space});
    }
    if (y < top && neighbours.size() < kNeighboursAtOnce) continue;
    checkpoint.Spend(StepsFor(8 * neighbours.size(), row.count));
    WeighNeighbours(row, neighbours, std::exchange(first, false), y == top, sums,
                    std::exchange(ahead, {}));
    neighbours.clear();
  }
}

// Where three channels are weighed together, each row is sorted by channel.
void SmoothTile(const Bilateral& bilateral, const Operands& images, const Rect& tile) {
  const Shape& shape = images.input.shape;
  const int height = bilateral.window.height;
  const bool joint = Bilateral::IsJoint(0, shape.channels, bilateral.skips_nan);
  const PaddedTile padded(images.input, bilateral.sampling, bilateral.window.bounds(), tile);
  const std::vector<int> reaches = bilateral.window.Reaches();
  const std::size_t pitch = FloatRows::Pitch(joint ? padded.rect.width : padded.samples());
  Checkpoint& checkpoint = images.input.checkpoint;
  RowRing<float> ring(height, joint ? shape.channels * pitch : padded.samples(), checkpoint);
  FloatRows sums(1, (joint ? 5 : 2) * pitch);
  FloatRows pixels(1, joint ? padded.samples() : 0);
  BilateralRow row{.count = joint ? tile.width : Samples(tile.width, shape),
                   .pitch = pitch,
                   .colour = HalvingsFor(bilateral.sigma_color),
                   .skips_nan = bilateral.skips_nan};
  for (int y = 0; y < tile.height; ++y) {
    const auto rows = ring.MoveTo(y, y + height, [&](int at, float* out) {
      padded.LoadRow(at, joint ? pixels[0] : out);
      if (joint) SeparateChannels(pixels[0], shape.channels, padded.rect.width, pitch, out);
    });
    row.joint = joint;
    SmoothRow(bilateral, reaches, rows, 0, joint ? 1 : shape.channels, row, sums[0],
              padded.RowsFrom(y + height), checkpoint);
    row.joint = false;
    if (joint && shape.channels == 4) {
      SmoothRow(bilateral, reaches, rows, 3 * pitch, 1, row, sums[0] + 3 * pitch, {}, checkpoint);
    }
    if (joint) InterleaveChannels(sums[0], shape.channels, tile.width, pitch, pixels[0]);
    StoreRow(joint ? pixels[0] : sums[0], tile, y, images.output);
  }
}

}  // namespace

// Every output goes over its whole window, beside which loading a halo costs little. So a large
// window has small tiles, and many cores can share a small image.
Tiling TilingOf(const Bilateral& bilateral, const Shape& output) {
  constexpr int kOtherRows = 6;
  const Rect window = bilateral.window.bounds();
  Tiling tiling = RingTiling(window, output, sizeof(float), window.height + kOtherRows);
  const double outputs = kMostTapsInTile / window.area() / output.channels;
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
