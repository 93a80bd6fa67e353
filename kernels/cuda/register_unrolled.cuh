#pragma once

#include <cstring>

#include "kernels/cuda/tile_io.cuh"
#include "kernels/cuda/tuning.h"

// Register tiling for one kernel size, fully unrolled.
//
// A thread holds a block of 4 x kRows sums. It reads each row of its window from shared memory
// once, in 16-byte loads, and uses every value for all the sums that it lies under. The taps are a
// kernel argument, so they sit in the constant bank and are operands of the multiply-adds
// themselves: the inner code is almost nothing but FFMA.
namespace sluice::cuda {

template <int kSize>
struct SquareTaps {
  float values[kSize][kSize];

  explicit SquareTaps(const Kernel& kernel) {
    std::memcpy(values, kernel.Dense().data(), sizeof values);
  }
};

// Adds the correlation of the window whose top left corner, halo included, is at `corner`.
template <int kPitch, int kSize, int kRows>
__device__ __forceinline__ void AddWindow(const float* corner, const SquareTaps<kSize>& taps,
                                          float (&sums)[kRows][4]) {
#pragma unroll
  for (int row = 0; row < kRows + kSize - 1; ++row) {
    float in[4 + Halo<kSize>::kWidth];
    ReadVectors(corner + row * kPitch, in);
#pragma unroll
    for (int j = 0; j < kSize; ++j) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (row < r || row - r >= kSize) continue;
#pragma unroll
        for (int x = 0; x < 4; ++x) {
          sums[r][x] = fmaf(taps.values[row - r][j], in[Halo<kSize>::kSkipped + x + j], sums[r][x]);
        }
      }
    }
  }
}

template <int kSize, int kRows, int kWarps, int kRounds, int kBlocks>
__global__ void __launch_bounds__(kWarp* kWarps, kBlocks)
    UnrolledKernel(const __grid_constant__ DeviceBatch batch,
                   const __grid_constant__ SquareTaps<kSize> taps) {
  using Margin = Halo<kSize>;
  constexpr Extent kTile{kTileWidth, kRows * kWarps * kRounds};
  constexpr int kPitch = kTileWidth + Margin::kWidth;
  __shared__ alignas(16) float plane[(kTile.height + kSize - 1) * kPitch];

  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kTile);
  LoadWindow<kPitch, kWarps>(batch, tile, Margin::Around(tile, kTile), plane);

#pragma unroll 1
  for (int top = 0; top < kTile.height && tile.y + top < tile.height; top += kRows * kWarps) {
    const int row = top + static_cast<int>(threadIdx.y) * kRows;
    float sums[kRows][4] = {};
    AddWindow<kPitch>(plane + row * kPitch + 4 * threadIdx.x, taps, sums);
    StoreRows(batch, tile, tile.y + row, sums, plane);
  }
}

template <int kSize, RegisterTiling kTiling>
Launch PrepareUnrolled(const PassBatch& batch, Workspace& workspace) {
  return Bind(UnrolledKernel<kSize, kTiling.rows, kTiling.warps, kTiling.rounds, kTiling.blocks>,
              dim3(kWarp, kTiling.warps), workspace,
              UploadBatch(batch, {kTileWidth, kTiling.height()}, workspace),
              SquareTaps<kSize>(batch.kernel()));
}

}  // namespace sluice::cuda
