#pragma once

#include "kernels/cuda/tile_io.cuh"

namespace sluice::cuda {

// The heart of register tiling. Adds a centred kWidth x kHeight correlation to a thread's block of
// 4 x kRows sums. `corner` is the top left of its window in shared memory, halo included.
//
// Each row of the window is read once, in 16-byte loads, and each value is then used for every sum
// that it lies under. Where `tap(i, j)` is in a kernel argument, it is an operand of the
// multiply-add itself, and the code is almost nothing but FFMA.
template <int kWidth, int kHeight, int kRows, class Tap>
__device__ __forceinline__ void AddWindow(const float* corner, int pitch, Tap tap,
                                          float (&sums)[kRows][4]) {
  using Margin = Halo<kWidth>;
#pragma unroll
  for (int row = 0; row < kRows + kHeight - 1; ++row) {
    float in[4 + Margin::kWidth];
    ReadVectors(corner + row * pitch, in);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (row < r || row - r >= kHeight) continue;
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
#pragma unroll
        for (int x = 0; x < 4; ++x) {
          sums[r][x] = fmaf(tap(row - r, j), in[Margin::kSkipped + x + j], sums[r][x]);
        }
      }
    }
  }
}

}  // namespace sluice::cuda
