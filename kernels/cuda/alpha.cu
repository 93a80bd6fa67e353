// The pass that follows a blur of an image with alpha: see AlphaResolve.

#include "kernels/cuda/implementations.h"
#include "kernels/cuda/samples.cuh"

namespace sluice::cuda {
namespace {

constexpr int kWarps = 8;
constexpr int kTileRows = 32;

__global__ void AlphaKernel(const __grid_constant__ DeviceBatch batch, const AlphaResolve resolve) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {kWarp, kTileRows});
  const int x = tile.x + static_cast<int>(threadIdx.x);
  if (x >= tile.width) return;
  const int to_alpha = batch.channels - 1 - tile.channel;
  const int end = min(tile.y + kTileRows, tile.height);
  for (int y = tile.y + static_cast<int>(threadIdx.y); y < end; y += kWarps) {
    const std::size_t index = SampleIndex(batch, tile, x, y);
    const float alpha = Read<float>(tile.input, index + to_alpha);
    Write(tile.output, batch.output_type, index,
          to_alpha == 0 ? alpha * resolve.alpha_gain
                        : resolve.Colour(Read<float>(tile.input, index), alpha, batch.output_type));
  }
}

}  // namespace

Launch PrepareAlpha(const PassBatch& batch, const AlphaResolve& resolve, Workspace& workspace) {
  return Bind(AlphaKernel, dim3(kWarp, kWarps), workspace,
              UploadBatch(batch, {kWarp, kTileRows}, workspace), resolve);
}

}  // namespace sluice::cuda
