#pragma once

#include "kernels/cuda/device/samples.cuh"

namespace sluice::cuda {

// For a block whose threads read each input from global memory, which may be beyond the border.
inline Block GlobalBlock(dim3 threads, const Kernel& kernel) {
  return {threads, 0, kLightOutput + 60 * kernel.bounds().area()};
}

// The correlation at one pixel, tap by tap: `input(j, i)` and `tap(index)` say where each is read.
template <class Input, class Tap>
__device__ __forceinline__ float SumOfProducts(const DeviceBatch& batch, Input input, Tap tap) {
  const int width = batch.kernel_width;
  float partial = 0;
  if (width * batch.kernel_height <= kTapsInPlainSum) {
    for (int i = 0; i < batch.kernel_height; ++i) {
#pragma unroll 4
      for (int j = 0; j < width; ++j) partial = fmaf(tap(i * width + j), input(j, i), partial);
    }
    return partial;
  }
  float total = 0;
  for (int i = 0; i < batch.kernel_height; ++i) {
    for (int first = 0; first < width; first += kTapsInPlainSum) {
      const int end = min(width, first + kTapsInPlainSum);
#pragma unroll 4
      for (int j = first; j < end; ++j) partial = fmaf(tap(i * width + j), input(j, i), partial);
      KahanAdd(partial, total);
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
    const auto* corner =
        reinterpret_cast<const decltype(sample)*>(tile.input) + SampleIndex(batch, tile, left, top);
    const std::ptrdiff_t pitch = tile.width * batch.channels;
    const auto input = [&](int j, int i) -> float {
      return __ldg(corner + i * pitch + j * batch.channels);
    };
    return SumOfProducts(batch, input, tap);
  };
  const auto anywhere = [&](int j, int i) { return Sample(batch, tile, left + j, top + i); };
  StoreSum(batch, tile, x, y,
           plain ? WithType(batch.input_type, inside) : SumOfProducts(batch, anywhere, tap));
}

}  // namespace sluice::cuda
