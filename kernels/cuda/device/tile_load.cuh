#pragma once

#include <cuda_pipeline.h>

#include "kernels/cuda/device/planes.cuh"

// From an image to shared memory, for blocks of kWarp x kWarps threads. Borders, sample types and
// channels are all dealt with here, so that the arithmetic sees nothing but a plane of floats.
namespace sluice::cuda {

// A rectangle, which may reach outside the image.
struct Window {
  int x;
  int y;
  int width;
  int height;
};

// The input that a tile needs for `halo` more columns and rows, from `left` and `top` before it.
__device__ inline Window WindowOf(const Tile& tile, int left, int top, Extent halo) {
  return {tile.x - left, tile.y - top, tile.right - tile.x + halo.width,
          tile.bottom - tile.y + halo.height};
}

__device__ inline bool IsInside(Window window, Extent image) {
  return window.x >= 0 && window.x + window.width <= image.width && window.y >= 0 &&
         window.y + window.height <= image.height;
}

// Counted from the window's corner. Where there is no such part, a side is zero or less.
__device__ inline Window PartInside(Window window, Extent image) {
  const int x = max(0, -window.x);
  const int y = max(0, -window.y);
  return {x, y, min(window.width, image.width - window.x) - x,
          min(window.height, image.height - window.y) - y};
}

// The halo of a centred kernel, widened to whole vectors so that every access is aligned.
template <int kSize>
struct Halo {
  static constexpr int kBefore = kSize / 2;
  static constexpr int kLeft = RoundUp(kBefore, 4);
  static constexpr int kWidth = kLeft + RoundUp(kSize - 1 - kBefore, 4);
  static constexpr int kSkipped = kLeft - kBefore;

  static __device__ Window Around(const Tile& tile) {
    return WindowOf(tile, kLeft, kBefore, {kWidth, kSize - 1});
  }
};

namespace detail {

// These two copy a rectangle that is all inside the image.
template <int kWidest, int kWarps, int kPitch>
__device__ __forceinline__ void LoadVectors(const float* from, int pitch, Extent size, float* to) {
  constexpr unsigned kVectorsInRow = kWidest / 4;
  constexpr int kRowsAtOnce = kWarp * kWarps / kVectorsInRow;
  const int first_row = static_cast<int>(ThreadIndex() / kVectorsInRow);
  const int column = static_cast<int>(ThreadIndex() % kVectorsInRow * 4);
  if (first_row >= kRowsAtOnce || column >= size.width) return;
  constexpr int kUnrolled = 7;
  const unsigned row_bytes = pitch * sizeof(float);
  from = Advance(from + column, first_row, row_bytes);
  to += first_row * kPitch + column;
#pragma unroll 1
  for (int rows = size.height - first_row; rows > 0; rows -= kUnrolled * kRowsAtOnce) {
#pragma unroll
    for (int row = 0; row < kUnrolled * kRowsAtOnce; row += kRowsAtOnce) {
      CopyVectorIf(row < rows, to + row * kPitch, Advance(from, row, row_bytes));
    }
    from = Advance(from, kUnrolled * kRowsAtOnce, row_bytes);
    to += kUnrolled * kRowsAtOnce * kPitch;
  }
}

// Neighbouring lanes read neighbouring pixels, a few rows at a time to have many loads in flight.
template <int kWidest, int kWarps, int kPitch, class T>
__device__ __forceinline__ void LoadSamples(const T* from, int pitch, int channels, Extent size,
                                            float* to) {
  constexpr int kColumns = DivideUp(kWidest, kWarp);
  constexpr int kRows = std::is_same_v<T, float> ? 1 : 3;
  const int lane = static_cast<int>(threadIdx.x);
  unsigned columns[kColumns];
#pragma unroll
  for (int i = 0; i < kColumns; ++i) columns[i] = min(lane + i * kWarp, size.width - 1);
#pragma unroll 1
  for (int first = static_cast<int>(threadIdx.y); first < size.height; first += kRows * kWarps) {
    [[maybe_unused]] int values[kRows][kColumns];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const T* row = Advance(from, min(first + r * kWarps, size.height - 1), pitch * sizeof(T));
#pragma unroll
      for (int i = 0; i < kColumns; ++i) {
        if constexpr (!std::is_same_v<T, float>) {
          values[r][i] = __ldg(Advance(row, columns[i], channels * sizeof(T)));
        } else if (lane + i * kWarp < size.width) {
          __pipeline_memcpy_async(to + first * kPitch + lane + i * kWarp,
                                  Advance(row, columns[i], channels * sizeof(T)), sizeof(T));
        }
      }
    }
#pragma unroll
    for (int r = 0; r < kRows && !std::is_same_v<T, float>; ++r) {
      if (first + r * kWarps >= size.height) break;
#pragma unroll
      for (int i = 0; i < kColumns; ++i) {
        float* place = to + (first + r * kWarps) * kPitch + lane + i * kWarp;
        if (lane + i * kWarp < size.width) *place = values[r][i];
      }
    }
  }
}

}  // namespace detail

// Fills the window but for its part `done`: first the rows above and below, then the columns
// beside.
template <int kPitch, int kWarps>
__device__ __forceinline__ void LoadFrame(const DeviceBatch& batch, const Tile& tile, Window window,
                                          Window done, float* plane) {
#pragma unroll 1
  for (int beside = 0; beside < 2; ++beside) {
    const int rows = beside != 0 ? done.height : window.height - done.height;
    const int columns = window.width - beside * done.width;
#pragma unroll 1
    for (int i = static_cast<int>(ThreadIndex()); i < rows * columns; i += kWarp * kWarps) {
      int row = static_cast<int>(__fdividef(i + 0.5F, columns));  // Exact for so few.
      int column = i - row * columns;
      if (beside != 0) {
        row += done.y;
        if (column >= done.x) column += done.width;
      } else if (row >= done.y) {
        row += done.height;
      }
      plane[row * kPitch + column] = Sample(batch, tile, window.x + column, window.y + row);
    }
  }
}

// Fills `plane`, whose rows are kPitch floats apart, from `window`, whose x is a multiple of four.
// Ends with a barrier, after which the block's earlier asynchronous copies are complete too.
template <int kWidest, int kWarps, int kPitch = kWidest>
__device__ __forceinline__ void LoadWindow(const DeviceBatch& batch, const Tile& tile,
                                           Window window, float* plane) {
  static_assert(kPitch % 4 == 0);
  Window done = PartInside(window, {tile.width, tile.height});
  const Extent size{done.width, done.height};
  if (size.width <= 0 || size.height <= 0 || batch.premultiply) {
    done = {};
  } else {
    const std::size_t first = SampleIndex(batch, tile, window.x + done.x, window.y + done.y);
    float* to = plane + done.y * kPitch + done.x;
    if (IsVectorPlane(batch, tile, batch.input_type)) {
      detail::LoadVectors<kWidest, kWarps, kPitch>(
          reinterpret_cast<const float*>(tile.input) + first, tile.width, size, to);
    } else {
      WithType(batch.input_type, [&](auto sample) {
        detail::LoadSamples<kWidest, kWarps, kPitch>(
            reinterpret_cast<const decltype(sample)*>(tile.input) + first,
            tile.width * batch.channels, batch.channels, size, to);
      });
    }
  }
  __pipeline_commit();
  if (done.width < window.width || done.height < window.height) {
    LoadFrame<kPitch, kWarps>(batch, tile, window, done, plane);
  }
  __pipeline_wait_prior(0);
  __syncthreads();
}

}  // namespace sluice::cuda
