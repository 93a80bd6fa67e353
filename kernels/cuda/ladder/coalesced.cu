// `coalesced`: the naive kernel with threadIdx.x along the rows. A warp's load now falls in one or
// two cache lines. What is left is two loads, an input and a tap, for every multiply-add.

#include "kernels/cuda/ladder/direct.cuh"
#include "kernels/cuda/ladder/rungs.h"

namespace sluice::cuda {
namespace {

constexpr int kCoalescedRows = 8;

__global__ void CoalescedKernel(const __grid_constant__ DeviceBatch batch) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {kWarp, kCoalescedRows});
  FilterFromGlobal(batch, tile, tile.x + static_cast<int>(threadIdx.x),
                   tile.y + static_cast<int>(threadIdx.y));
}

}  // namespace

Launch PrepareCoalesced(const PassBatch& batch, Workspace& workspace) {
  return Bind(CoalescedKernel, GlobalBlock(dim3(kWarp, kCoalescedRows), batch.kernel()), workspace,
              UploadBatch(batch, {kWarp, kCoalescedRows}, workspace, &Kernel::Dense));
}

}  // namespace sluice::cuda
