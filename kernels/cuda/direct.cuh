#pragma once

#include "kernels/cuda/samples.cuh"

namespace sluice::cuda {

// The correlation at one pixel, tap by tap: `input(j, i)` and `tap(index)` say where each is read.
template <class Input, class Tap>
__device__ __forceinline__ float SumOfProducts(const DeviceBatch& batch, Input input, Tap tap) {
  float partial = 0;
  float total = 0;
  for (int i = 0; i < batch.kernel_height; ++i) {
    for (int first = 0; first < batch.kernel_width; first += kTapsBetweenCarries) {
      const int end = min(batch.kernel_width, first + kTapsBetweenCarries);
      for (int j = first; j < end; ++j) {
        partial = fmaf(tap(i * batch.kernel_width + j), input(j, i), partial);
      }
      Carry(partial, total);
    }
  }
  return total;
}

__device__ inline bool WindowIsInside(const DeviceBatch& batch, const Tile& tile, int left,
                                      int top) {
  return left >= 0 && left + batch.kernel_width <= tile.width && top >= 0 &&
         top + batch.kernel_height <= tile.height;
}

// Filters the pixel at (x, y) with every input and every tap read from global memory.
__device__ inline void FilterFromGlobal(const DeviceBatch& batch, const Tile& tile, int x, int y) {
  if (x >= tile.width || y >= tile.height) return;
  const int left = x - batch.anchor_x;
  const int top = y - batch.anchor_y;
  const bool plain = WindowIsInside(batch, tile, left, top) && !batch.premultiply;
  const auto tap = [&](int index) { return __ldg(tile.taps + index); };
  const auto inside = [&](auto sample) {
    const auto input = [&](int j, int i) {
      return Read<decltype(sample)>(tile.input, SampleIndex(batch, tile, left + j, top + i));
    };
    return SumOfProducts(batch, input, tap);
  };
  const auto anywhere = [&](int j, int i) { return Sample(batch, tile, left + j, top + i); };
  StoreSum(batch, tile, x, y,
           plain ? WithType(batch.input_type, inside) : SumOfProducts(batch, anywhere, tap));
}

}  // namespace sluice::cuda
