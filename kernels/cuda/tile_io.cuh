#pragma once

#include <cuda_pipeline.h>

#include "kernels/cuda/samples.cuh"

// Between images and shared memory, for blocks of kWarp x kWarps threads. Borders, sample types and
// channels are all dealt with here, so that the arithmetic sees nothing but a plane of floats.
namespace sluice::cuda {

// A warp covers a row of a tile, with four outputs side by side in each thread.
constexpr int kTileWidth = 4 * kWarp;

// A rectangle of the input, which may reach outside the image.
struct Window {
  int x;
  int y;
  int width;
  int height;
};

// Grey floats whose rows all start on 16 bytes can be moved four at a time.
__device__ inline bool IsVectorPlane(const DeviceBatch& batch, const Tile& tile, SampleType type) {
  return type == SampleType::kF32 && batch.channels == 1 && tile.width % 4 == 0;
}

namespace detail {

// cp.async takes the data to shared memory without passing through a register, so a thread can have
// all its loads in flight at once.
template <int kPitch, int kWarps>
__device__ __forceinline__ void LoadVectors(const DeviceBatch& batch, const Tile& tile,
                                            Window window, float* plane) {
  constexpr int kVectorsInRow = kPitch / 4;
  const auto* input = reinterpret_cast<const float*>(tile.input);
  const int thread = static_cast<int>(threadIdx.y * kWarp + threadIdx.x);
  // Each thread keeps to one column, so that its border is resolved once.
  constexpr int kRowsAtOnce = kWarp * kWarps / kVectorsInRow;
  const int first_row = thread / kVectorsInRow;
  const int column = thread % kVectorsInRow * 4;
  const int x = window.x + column;
  if (first_row >= kRowsAtOnce || column >= window.width) return;

  float* to = plane + first_row * kPitch + column;
  const bool inside_x = x >= 0 && x < tile.width;
  if (inside_x && window.y >= 0 && window.y + window.height <= tile.height) {
    const float* from = input + static_cast<std::size_t>(window.y + first_row) * tile.width + x;
#pragma unroll 4
    for (int row = first_row; row < window.height; row += kRowsAtOnce) {
      __pipeline_memcpy_async(to, from, sizeof(float4));
      to += kRowsAtOnce * kPitch;
      from += static_cast<std::size_t>(tile.width) * kRowsAtOnce;
    }
    return;
  }

  int columns[4];
  for (int i = 0; i < 4; ++i) columns[i] = Resolve(x + i, tile.width, batch.border);
#pragma unroll 1
  for (int row = first_row; row < window.height; row += kRowsAtOnce, to += kRowsAtOnce * kPitch) {
    const int y = Resolve(window.y + row, tile.height, batch.border);
    const float* from = input + static_cast<std::ptrdiff_t>(y) * tile.width;
    if (y == kOutside || columns[0] == kOutside) {
      const float outside = batch.outside;
      *reinterpret_cast<float4*>(to) = {outside, outside, outside, outside};
    } else if (inside_x) {
      __pipeline_memcpy_async(to, from + x, sizeof(float4));
    } else {
      for (int i = 0; i < 4; ++i) __pipeline_memcpy_async(to + i, from + columns[i], sizeof(float));
    }
  }
}

// Neighbouring lanes read neighbouring pixels, a few rows at a time to have many loads in flight.
template <class T, int kPitch, int kWarps>
__device__ __forceinline__ void LoadSamples(const DeviceBatch& batch, const Tile& tile,
                                            Window window, float* plane) {
  constexpr int kColumns = DivideUp(kPitch, kWarp);
  constexpr int kRows = 4;
  const int lane = static_cast<int>(threadIdx.x);
  const float outside = OutsideValue(batch, tile);
  int offsets[kColumns];  // Negative for the constant border.
#pragma unroll
  for (int i = 0; i < kColumns; ++i) {
    const int column = lane + i * kWarp;
    offsets[i] = column < window.width
                     ? Resolve(window.x + column, tile.width, batch.border) * batch.channels
                     : kOutside;
  }
#pragma unroll 1
  for (int first = static_cast<int>(threadIdx.y); first < window.height; first += kRows * kWarps) {
    int rows[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int row = first + r * kWarps;
      rows[r] = row < window.height ? Resolve(window.y + row, tile.height, batch.border) : kOutside;
    }
    float values[kRows][kColumns];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const T* from = reinterpret_cast<const T*>(tile.input) + SampleIndex(batch, tile, 0, rows[r]);
#pragma unroll
      for (int i = 0; i < kColumns; ++i) {
        values[r][i] = (rows[r] | offsets[i]) < 0 ? outside : __ldg(from + offsets[i]);
      }
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int row = first + r * kWarps;
#pragma unroll
      for (int i = 0; i < kColumns; ++i) {
        const int column = lane + i * kWarp;
        if (row < window.height && column < kPitch) plane[row * kPitch + column] = values[r][i];
      }
    }
  }
}

}  // namespace detail

// Fills `plane`, whose rows are kPitch floats apart, from `window`, whose x is a multiple of four.
// Ends with a barrier.
template <int kPitch, int kWarps>
__device__ __forceinline__ void LoadWindow(const DeviceBatch& batch, const Tile& tile,
                                           Window window, float* plane) {
  static_assert(kPitch % 4 == 0);
  if (IsVectorPlane(batch, tile, batch.input_type)) {
    detail::LoadVectors<kPitch, kWarps>(batch, tile, window, plane);
    __pipeline_commit();
    __pipeline_wait_prior(0);
  } else if (batch.premultiply) {
    for (int row = static_cast<int>(threadIdx.y); row < window.height; row += kWarps) {
      for (int column = static_cast<int>(threadIdx.x); column < window.width; column += kWarp) {
        plane[row * kPitch + column] = Sample(batch, tile, window.x + column, window.y + row);
      }
    }
  } else {
    WithType(batch.input_type, [&](auto sample) {
      detail::LoadSamples<decltype(sample), kPitch, kWarps>(batch, tile, window, plane);
    });
  }
  __syncthreads();
}

// The input that a tile needs for `halo` more columns and rows, from `left` and `top` before it.
__device__ inline Window WindowOf(const Tile& tile, int left, int top, Extent halo) {
  return {tile.x - left, tile.y - top, tile.right - tile.x + halo.width,
          tile.bottom - tile.y + halo.height};
}

// The halo of a centred square kernel, widened to whole vectors so that every access is aligned.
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

// Reads kCount floats, a multiple of four, from a 16-byte boundary.
template <int kCount>
__device__ __forceinline__ void ReadVectors(const float* from, float (&values)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; i += 4) {
    const float4 vector = *reinterpret_cast<const float4*>(from + i);
    values[i] = vector.x;
    values[i + 1] = vector.y;
    values[i + 2] = vector.z;
    values[i + 3] = vector.w;
  }
}

__device__ __forceinline__ void WriteVector(float* to, const float (&values)[4]) {
  *reinterpret_cast<float4*>(to) = {values[0], values[1], values[2], values[3]};
}

// A warp writes kRows rows of its tile from row `y` of the image, each thread with four sums a row.
// The whole block calls it, and is done with the first kRows x kTileWidth floats a warp of `plane`.
template <int kRows>
__device__ __forceinline__ void StoreRows(const DeviceBatch& batch, const Tile& tile, int y,
                                          float (&sums)[kRows][4], float* plane) {
  const Finish& finish = batch.finish;
  const int lane = static_cast<int>(threadIdx.x);
  const int rows = min(kRows, tile.bottom - y);
  if (IsVectorPlane(batch, tile, batch.output_type) && !finish.reads_input()) {
    const int x = tile.x + 4 * lane;
    float* to =
        reinterpret_cast<float*>(tile.output) + static_cast<std::size_t>(y) * tile.width + x;
#pragma unroll
    for (int r = 0; r < kRows; ++r, to += tile.width) {
      for (float& sum : sums[r]) sum = fmaf(sum, finish.gain, finish.offset);
      if (r < rows && x < tile.right) WriteVector(to, sums[r]);
    }
    return;
  }

  // Through shared memory, so that neighbouring lanes write neighbouring pixels.
  float* staging = plane + threadIdx.y * kRows * kTileWidth;
  __syncthreads();
#pragma unroll
  for (int r = 0; r < kRows; ++r) WriteVector(staging + r * kTileWidth + 4 * lane, sums[r]);
  __syncwarp();
  if (finish.reads_input()) {
#pragma unroll 1
    for (int i = lane; i < rows * kTileWidth; i += kWarp) {
      const int x = tile.x + i % kTileWidth;
      if (x < tile.right) StoreSum(batch, tile, x, y + i / kTileWidth, staging[i]);
    }
    return;
  }
  WithType(batch.output_type, [&](auto sample) {
    using T = decltype(sample);
    T* to = reinterpret_cast<T*>(tile.output) + SampleIndex(batch, tile, tile.x + lane, y);
#pragma unroll 1
    for (int r = 0; r < rows; ++r, to += tile.width * batch.channels) {
#pragma unroll
      for (int column = 0; column < kTileWidth; column += kWarp) {
        const float sum = staging[r * kTileWidth + column + lane];
        if (tile.x + lane + column < tile.right) {
          to[column * batch.channels] = Narrow<T>(fmaf(sum, finish.gain, finish.offset));
        }
      }
    }
  });
}

}  // namespace sluice::cuda
