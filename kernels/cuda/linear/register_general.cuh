#pragma once

#include <algorithm>
#include <vector>

#include "kernels/cuda/device/tile_load.cuh"
#include "kernels/cuda/device/tile_store.cuh"
#include "kernels/cuda/linear/register_window.cuh"

// Register tiling for a kernel of any size and anchor, and for taps that differ between images.
//
// The layout is that of register.cu. The kernel is cut into chunks whose halo and taps fit in
// shared memory, and a chunk into strips of 16, 8 or at most 4 columns, which have unrolled code.
namespace sluice::cuda::general {

constexpr int kOutputs = 32;
constexpr int kWarps = kTileWidth / kOutputs;
constexpr Extent kTile{kTileWidth, kWarp};
constexpr Extent kChunk{36, 27};
constexpr int kPitch = OddPitch(kTileWidth + kChunk.width);
constexpr int kPlaneFloats = (kTile.height + kChunk.height - 1) * kPitch;
constexpr int kTapFloats = kChunk.height * kChunk.width;
constexpr int kWidestStrip = 16;
// Rows are taken a few at a time, so that the sums can be compensated between them.
constexpr int kLeastRowsInGroup = 6;
static_assert(kWidestStrip * kLeastRowsInGroup <= kTapsInPlainSum);

using Sums = float[kOutputs];

// The columns by which the first strip starts left of the kernel, so that loads stay aligned.
constexpr int Lead(int anchor_x) { return RoundUp(anchor_x, 4) - anchor_x; }

// The padding is never multiplied: zero times NaN would spoil windows that do not hold the NaN.
inline std::vector<float> PaddedTaps(const Kernel& kernel) {
  const std::vector<float> dense = kernel.Dense();
  const int lead = Lead(kernel.anchor_x());
  const std::size_t pitch = RoundUp(lead + kernel.width(), 4);
  std::vector<float> padded(pitch * kernel.height());
  for (std::ptrdiff_t y = 0; y < kernel.height(); ++y) {
    std::copy_n(&dense[y * kernel.width()], kernel.width(), &padded[y * pitch + lead]);
  }
  return padded;
}

struct Strip {
  unsigned inputs;  // Addresses in shared memory.
  unsigned taps;
  int rows;
};

// Adds the columns kFirst to kEnd - 1 of a strip.
template <int kFirst, int kEnd>
__device__ __forceinline__ void AddStrip(Strip strip, Sums& sums) {
#pragma unroll 1
  for (; strip.rows > 0; --strip.rows) {
    float taps[RoundUp(kEnd, 4)];
    float in[RoundUp(kOutputs + kEnd - 1, 4)];
    ReadVectors(strip.taps, taps);
    ReadVectors(strip.inputs, in);
    AddRow<kEnd - kFirst>(in + kFirst, taps + kFirst, sums);
    strip.taps += kChunk.width * sizeof(float);
    strip.inputs += kPitch * sizeof(float);
    KeepInRegister(strip.taps);
    KeepInRegister(strip.inputs);
  }
}

// Finds the code for a strip of four in which the columns `first` to `end` - 1 hold taps.
template <int kFirst = 0, int kEnd = 4>
__device__ __forceinline__ void AddNarrowStrip(int first, int end, Strip strip, Sums& sums) {
  if constexpr (kFirst + 1 < kEnd) {
    if (first > kFirst) return AddNarrowStrip<kFirst + 1, kEnd>(first, end, strip, sums);
    if (end < kEnd) return AddNarrowStrip<kFirst, kEnd - 1>(kFirst, end, strip, sums);
  }
  AddStrip<kFirst, kEnd>(strip, sums);
}

struct LongSums {
  Sums partial = {};
  Sums total = {};
  int in_partial = 0;

  __device__ __forceinline__ void Reserve(int taps) {
    in_partial += taps;
    if (in_partial <= kTapsInPlainSum) return;
#pragma unroll
    for (int x = 0; x < kOutputs; ++x) KahanAdd(partial[x], total[x]);
    in_partial = taps;
  }
};

// Adds the columns `begin` to `end` - 1 of some rows of a chunk, strip by strip.
__device__ __forceinline__ void AddRowGroup(const float* inputs, const float* taps, int begin,
                                            int end, int rows, LongSums& sums) {
  for (int x = 0; x < end;) {
    const int first = max(0, begin - x);
    const int rest = end - x;
    const int width = first > 0 || rest < 8 ? 4 : (rest < kWidestStrip ? 8 : kWidestStrip);
    sums.Reserve((min(width, rest) - first) * rows);
    const Strip strip{SharedAddress(inputs + x), SharedAddress(taps + x), rows};
    if (width == kWidestStrip) AddStrip<0, kWidestStrip>(strip, sums.partial);
    if (width == 8) AddStrip<0, 8>(strip, sums.partial);
    if (width == 4) AddNarrowStrip(first, rest, strip, sums.partial);
    x += width;
  }
}

__device__ __forceinline__ void LoadTaps(const float* from, int pitch, Extent chunk, float* taps) {
  for (int y = static_cast<int>(threadIdx.y); y < chunk.height; y += kWarps) {
    const int x = 4 * static_cast<int>(threadIdx.x);
    if (x >= chunk.width) continue;
    __pipeline_memcpy_async(taps + y * kChunk.width + x, from + y * pitch + x, sizeof(float4));
  }
}

// The tile's taps begin with PaddedTaps. `plane` and `taps` are in shared memory.
__device__ __forceinline__ void FilterTile(const DeviceBatch& batch, const Tile& tile, float* plane,
                                           float* taps) {
  const int lead = Lead(batch.anchor_x);
  const int columns = RoundUp(lead + batch.kernel_width, 4);
  float* corner = plane + threadIdx.x * kPitch + threadIdx.y * kOutputs;

  const int group = max(kLeastRowsInGroup, kTapsInPlainSum / batch.kernel_width);
  LongSums sums;
  for (int top = 0; top < batch.kernel_height; top += kChunk.height) {
    for (int left = 0; left < columns; left += kChunk.width) {
      const Extent chunk{min(kChunk.width, columns - left),
                         min(kChunk.height, batch.kernel_height - top)};
      __syncthreads();
      LoadTaps(tile.taps + top * columns + left, columns, chunk, taps);
      LoadWindow<kPitch, kWarps>(batch, tile,
                                 WindowOf(tile, batch.anchor_x + lead - left, batch.anchor_y - top,
                                          {chunk.width, chunk.height - 1}),
                                 plane);
      const int end = min(chunk.width, lead + batch.kernel_width - left);
      for (int row = 0; row < chunk.height; row += group) {
        AddRowGroup(corner + row * kPitch, taps + row * kChunk.width, lead - left, end,
                    min(group, chunk.height - row), sums);
      }
    }
  }
#pragma unroll
  for (int x = 0; x < kOutputs; ++x) sums.total[x] += sums.partial[x];
  StoreRuns<kPitch, kWarps, kTile.height>(batch, tile, sums.total, corner, plane);
}

// Loading a chunk from beyond the border costs as much as a few more rows and columns of taps.
inline Block BlockFor(const Kernel& kernel) {
  return {dim3(kWarp, kWarps), 0,
          kLightOutput + 1.5 * (kernel.width() + 8) * (kernel.height() + 2)};
}

}  // namespace sluice::cuda::general
