#pragma once

#include <cstring>

#include "kernels/cuda/register_window.cuh"
#include "kernels/cuda/tile_io.cuh"
#include "kernels/cuda/tuning.h"

// Register tiling for one kernel size, fully unrolled, with the taps as a kernel argument. That
// puts them in the constant bank of this launch alone, so streams need not take turns.
namespace sluice::cuda {

template <int kSize>
struct SquareTaps {
  float values[kSize][kSize];

  explicit SquareTaps(const Kernel& kernel) {
    std::memcpy(values, kernel.Dense().data(), sizeof values);
  }
};

template <int kSize, int kRows, int kWarps, int kRounds, int kBlocks, int kBand>
__global__ void __launch_bounds__(kWarp* kWarps, kBlocks)
    UnrolledKernel(const __grid_constant__ DeviceBatch batch,
                   const __grid_constant__ SquareTaps<kSize> taps) {
  using Margin = Halo<kSize>;
  constexpr Extent kTile{kTileWidth, kRows * kWarps * kRounds};
  constexpr int kPitch = kTileWidth + Margin::kWidth;
  __shared__ alignas(16) float plane[(kTile.height + kSize - 1) * kPitch];

  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kTile);
  LoadWindow<kPitch, kWarps>(batch, tile, Margin::Around(tile), plane);

#pragma unroll 1
  for (int top = 0; tile.y + top < tile.bottom; top += kRows * kWarps) {
    const int row = top + static_cast<int>(threadIdx.y) * kRows;
    const float* corner = plane + row * kPitch + 4 * threadIdx.x;
    float sums[kRows][4] = {};
    // A loop over bands of tap rows keeps the code of a large kernel within the instruction cache.
    const auto add_band = [&]<int kHeight>(int first) {
      const auto tap = [&](int i, int j) { return taps.values[first + i][j]; };
      AddWindow<kSize, kHeight>(corner + first * kPitch, kPitch, tap, sums);
    };
#pragma unroll 1
    for (int first = 0; first + kBand <= kSize; first += kBand) {
      add_band.template operator()<kBand>(first);
    }
    if constexpr (kSize % kBand != 0) {
      add_band.template operator()<kSize % kBand>(kSize - kSize % kBand);
    }
    StoreRows(batch, tile, tile.y + row, sums, plane);
  }
}

template <int kSize, RegisterTiling kTiling>
Launch PrepareUnrolled(const PassBatch& batch, Workspace& workspace) {
  return Bind(UnrolledKernel < kSize, kTiling.rows, kTiling.warps, kTiling.rounds, kTiling.blocks,
              kTiling.band == 0 ? kSize : kTiling.band >, dim3(kWarp, kTiling.warps), workspace,
              UploadBatch(batch, {kTileWidth, kTiling.height()}, workspace),
              SquareTaps<kSize>(batch.kernel()));
}

}  // namespace sluice::cuda
