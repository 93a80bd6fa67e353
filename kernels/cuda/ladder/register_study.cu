// The usual form of register tiling, kept to measure against: a thread has a block of 4 x kRows
// outputs, and the whole kernel is unrolled. More rows mean fewer shared loads for each output,
// until the code outgrows the instruction cache.

#include "kernels/cuda/device/tile_store.cuh"
#include "kernels/cuda/ladder/rungs.h"
#include "kernels/cuda/linear/register_window.cuh"

namespace sluice::cuda {
namespace {

constexpr int kStudyWarps = 4;
constexpr Extent kStudyTile{kTileWidth, 32};

template <int kRows>
__global__ void __launch_bounds__(kWarp* kStudyWarps, 6)
    BlockKernel(const __grid_constant__ DeviceBatch batch,
                const __grid_constant__ RowTaps<kStudiedSize> taps) {
  using Margin = Halo<kStudiedSize>;
  constexpr int kPitch = kTileWidth + Margin::kWidth;
  __shared__ alignas(16) float plane[(kStudyTile.height + kStudiedSize - 1) * kPitch];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kStudyTile);
  LoadWindow<kPitch, kStudyWarps>(batch, tile, Margin::Around(tile), plane);

#pragma unroll 1
  for (int top = 0; tile.y + top < tile.bottom; top += kRows * kStudyWarps) {
    const int row = top + static_cast<int>(threadIdx.y) * kRows;
    const auto tap = [&](int i, int j) { return taps.values[i][j]; };
    float sums[kRows][4] = {};
    AddWindow<kStudiedSize, kStudiedSize>(plane + row * kPitch + 4 * threadIdx.x, kPitch, tap,
                                          sums);
    StoreRows(batch, tile, tile.y + row, sums, plane);
  }
}

}  // namespace

Launch PrepareRegisterStudy(const PassBatch& batch, Workspace& workspace, int rows) {
  auto* kernel = BlockKernel<1>;
  if (rows == 2) kernel = BlockKernel<2>;
  if (rows == 4) kernel = BlockKernel<4>;
  if (rows == 8) kernel = BlockKernel<8>;
  return ForEachKernel(batch, [&](const PassBatch& part) {
    return Bind(kernel, dim3(kWarp, kStudyWarps), workspace,
                UploadBatch(part, kStudyTile, workspace), RowTaps<kStudiedSize>(part.kernel()));
  });
}

}  // namespace sluice::cuda
