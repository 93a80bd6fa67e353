// `naive`: a thread for each pixel, with threadIdx.x running down the rows. The lanes of a warp
// then read 16 different rows, so that every load takes 16 cache lines for its 32 values.

#include "kernels/cuda/ladder/direct.cuh"
#include "kernels/cuda/ladder/rungs.h"

namespace sluice::cuda {
namespace {

constexpr int kSide = 16;

__global__ void NaiveKernel(const __grid_constant__ DeviceBatch batch) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {kSide, kSide});
  FilterFromGlobal(batch, tile, tile.x + static_cast<int>(threadIdx.y),
                   tile.y + static_cast<int>(threadIdx.x));
}

}  // namespace

Launch PrepareNaive(const PassBatch& batch, Workspace& workspace) {
  return Bind(NaiveKernel, GlobalBlock(dim3(kSide, kSide), batch.kernel()), workspace,
              UploadBatch(batch, {kSide, kSide}, workspace, &Kernel::Dense));
}

}  // namespace sluice::cuda
