// Register tiling for a kernel that is one column, of any height. Only outputs above one another
// share inputs here, so a thread's block is tall.

#include "kernels/cuda/device/tile_load.cuh"
#include "kernels/cuda/device/tile_store.cuh"
#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/linear/register_window.cuh"

namespace sluice::cuda {
namespace {

constexpr int kRows = 8;
constexpr int kWarps = 4;
constexpr Extent kTile{kTileWidth, kRows * kWarps};
constexpr int kChunkRows = 48;

// Adds kCount taps at a time, while there are as many before `end`.
template <int kCount>
__device__ __forceinline__ void AddTaps(const float* corner, const float* taps, int& next, int end,
                                        float (&sums)[kRows][4]) {
#pragma unroll 1
  for (; next + kCount <= end; next += kCount) {
    const auto tap = [&](int i, int /*j*/) { return taps[next + i]; };
    AddWindow<1, kCount>(corner + next * kTileWidth, kTileWidth, tap, sums);
  }
}

__global__ void __launch_bounds__(kWarp* kWarps, 4)
    ColumnKernel(const __grid_constant__ DeviceBatch batch) {
  __shared__ alignas(16) float plane[(kTile.height + kChunkRows - 1) * kTileWidth];
  __shared__ alignas(16) float taps[kChunkRows];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kTile);
  const int thread = static_cast<int>(ThreadIndex());
  const int row = static_cast<int>(threadIdx.y) * kRows;
  const float* corner = plane + row * kTileWidth + 4 * threadIdx.x;

  float partial[kRows][4] = {};
  float total[kRows][4] = {};
  for (int top = 0; top < batch.kernel_height; top += kChunkRows) {
    const int rows = min(kChunkRows, batch.kernel_height - top);
    __syncthreads();
    if (thread < rows)
      __pipeline_memcpy_async(taps + thread, tile.taps + top + thread, sizeof(float));
    LoadWindow<kTileWidth, kWarps>(batch, tile,
                                   WindowOf(tile, 0, batch.anchor_y - top, {0, rows - 1}), plane);
    int next = 0;
    AddTaps<16>(corner, taps, next, rows, partial);
    AddTaps<4>(corner, taps, next, rows, partial);
    AddTaps<1>(corner, taps, next, rows, partial);
#pragma unroll
    for (int i = 0; i < kRows * 4; ++i) KahanAdd(partial[i / 4][i % 4], total[i / 4][i % 4]);
  }
  StoreRows(batch, tile, tile.y + row, total, plane);
}

}  // namespace

Launch PrepareColumnRegister(const PassBatch& batch, Workspace& workspace) {
  const Block block{dim3(kWarp, kWarps), 0, kLightOutput + 6.0 * batch.kernel().height()};
  return Bind(ColumnKernel, block, workspace, UploadBatch(batch, kTile, workspace, &Kernel::Dense));
}

}  // namespace sluice::cuda
