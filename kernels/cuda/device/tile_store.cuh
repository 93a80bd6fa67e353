#pragma once

#include "kernels/cuda/device/planes.cuh"

// From a tile's sums to the image, through the epilogue, for blocks that are a warp wide.
namespace sluice::cuda {

namespace detail {

__device__ inline bool StoresVectors(const DeviceBatch& batch, const Tile& tile) {
  return IsVectorPlane(batch, tile, batch.output_type) && !batch.epilogue.reads_input();
}

template <int kRows>
__device__ __forceinline__ void StoreVectors(const DeviceBatch& batch, const Tile& tile, int y,
                                             float (&sums)[kRows][4]) {
  const int x = tile.x + 4 * static_cast<int>(threadIdx.x);
  if (x >= tile.right) return;
  float* to = reinterpret_cast<float*>(tile.output) + static_cast<std::size_t>(y) * tile.width + x;
  ApplyEpilogue<kRows * 4>(batch.epilogue, &sums[0][0]);
  const auto store = [&](int r) {
    WriteVector(Advance(to, r, tile.width * sizeof(float)), sums[r]);
  };
  // Whole blocks of rows are the rule, and need no tests.
  if (const int rows = tile.bottom - y; rows >= kRows) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) store(r);
  } else {
#pragma unroll
    for (int r = 0; r < kRows - 1; ++r) {
      if (r < rows) store(r);
    }
  }
}

// Neighbouring lanes write neighbouring pixels, from `rows` rows of sums in shared memory.
__device__ __forceinline__ void StoreSamples(const DeviceBatch& batch, const Tile& tile, int y,
                                             int rows, const float* sums, int pitch) {
  const Epilogue& epilogue = batch.epilogue;
  const int lane = static_cast<int>(threadIdx.x);
  rows = min(rows, tile.bottom - y);
  if (epilogue.reads_input()) {
#pragma unroll 1
    for (int i = lane; i < rows * kTileWidth; i += kWarp) {
      const int x = i % kTileWidth;
      const int r = i / kTileWidth;
      if (tile.x + x < tile.right) StoreSum(batch, tile, tile.x + x, y + r, sums[r * pitch + x]);
    }
    return;
  }
  WithType(batch.output_type, [&](auto sample) {
    using T = decltype(sample);
    T* to = reinterpret_cast<T*>(tile.output) + SampleIndex(batch, tile, tile.x + lane, y);
#pragma unroll 2
    for (int r = 0; r < rows; ++r, to += tile.width * batch.channels) {
      T values[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        values[i] = Narrow<T>(epilogue.Apply(sums[r * pitch + i * kWarp + lane]));
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (tile.x + lane + i * kWarp < tile.right)
          *Advance(to, i * kWarp, batch.channels * sizeof(T)) = values[i];
      }
    }
  });
}

}  // namespace detail

// A warp writes kRows rows of its tile, from row `y` of the image, whose sums are in shared memory.
template <int kRows>
__device__ __forceinline__ void StoreFromShared(const DeviceBatch& batch, const Tile& tile, int y,
                                                const float* sums, int pitch) {
  if (y >= tile.bottom) return;
  if (!detail::StoresVectors(batch, tile)) {
    return detail::StoreSamples(batch, tile, y, kRows, sums, pitch);
  }
  float values[kRows][4];
#pragma unroll
  for (int r = 0; r < kRows; ++r) ReadVectors(sums + r * pitch + 4 * threadIdx.x, values[r]);
  detail::StoreVectors(batch, tile, y, values);
}

// The same from registers, where each thread has four sums in each row. The whole block calls it,
// and is done with the first kRows x kTileWidth floats a warp of `plane`.
template <int kRows>
__device__ __forceinline__ void StoreRows(const DeviceBatch& batch, const Tile& tile, int y,
                                          float (&sums)[kRows][4], float* plane) {
  if (detail::StoresVectors(batch, tile)) return detail::StoreVectors(batch, tile, y, sums);
  float* staging = plane + threadIdx.y * kRows * kTileWidth;
  __syncthreads();
#pragma unroll
  for (int r = 0; r < kRows; ++r) WriteVector(staging + r * kTileWidth + 4 * threadIdx.x, sums[r]);
  __syncwarp();
  detail::StoreSamples(batch, tile, y, kRows, staging, kTileWidth);
}

// The block writes its whole tile, of which each thread has a run of sums that belongs at `place`
// in `plane`.
template <int kPitch, int kWarps, int kTileHeight, int kOutputs>
__device__ __forceinline__ void StoreRuns(const DeviceBatch& batch, const Tile& tile,
                                          const float (&sums)[kOutputs], float* place,
                                          float* plane) {
  __syncthreads();
#pragma unroll
  for (int x = 0; x < kOutputs; x += 4) WriteVector(place + x, sums + x);
  __syncthreads();
  constexpr int kRows = kTileHeight / kWarps;
  const int row = static_cast<int>(threadIdx.y) * kRows;
  StoreFromShared<kRows>(batch, tile, tile.y + row, plane + row * kPitch, kPitch);
}

}  // namespace sluice::cuda
