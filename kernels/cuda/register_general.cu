// Register tiling for a kernel of any size and anchor, and for taps that differ between images.
//
// The kernel is cut into chunks whose halo fits in shared memory, and a chunk into strips four taps
// wide. A thread slides a window of 4 x 8 inputs down a strip: each step reads one row of inputs
// and one of taps, for 64 multiply-adds.

#include "kernels/cuda/implementations.h"
#include "kernels/cuda/tile_io.cuh"

namespace sluice::cuda {
namespace {

constexpr int kRows = 4;
constexpr int kWarps = 8;
constexpr Extent kTile{kTileWidth, kRows * kWarps};
constexpr int kChunkStrips = 10;
constexpr int kChunkRows = 36;
constexpr int kPitch = kTileWidth + 4 * kChunkStrips;

using Sums = float[kRows][4];

// The columns by which the first strip starts left of the kernel, so that loads stay aligned.
constexpr int Lead(int anchor_x) { return RoundUp(anchor_x, 4) - anchor_x; }

// Strip after strip, each from top to bottom. The padding is never multiplied: zero times NaN would
// spoil windows that do not hold the NaN.
std::vector<float> TapsInStrips(const Kernel& kernel) {
  const std::vector<float> dense = kernel.Dense();
  const int lead = Lead(kernel.anchor_x());
  std::vector<float> strips(static_cast<std::size_t>(RoundUp(lead + kernel.width(), 4)) *
                            kernel.height());
  for (int y = 0; y < kernel.height(); ++y) {
    for (int x = 0; x < kernel.width(); ++x) {
      strips[((lead + x) / 4 * kernel.height() + y) * 4 + (lead + x) % 4] =
          dense[y * kernel.width() + x];
    }
  }
  return strips;
}

// Adds the columns kFirst to kEnd - 1 of a strip.
template <int kFirst, int kEnd>
__device__ __forceinline__ void AddStrip(const float* corner, const float4* taps, int rows,
                                         Sums& sums) {
  float in[kRows][8];
#pragma unroll
  for (int r = 0; r < kRows - 1; ++r) ReadVectors(corner + r * kPitch, in[r]);
  // Unrolled by kRows, so that the window turns over without moving a register.
#pragma unroll 1
  for (; rows > 0; rows -= kRows, corner += kRows * kPitch, taps += kRows) {
#pragma unroll
    for (int step = 0; step < kRows; ++step) {
      if (step == rows) return;
      ReadVectors(corner + (step + kRows - 1) * kPitch, in[(step + kRows - 1) % kRows]);
      const float4 four = __ldg(taps + step);
      const float tap[] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
#pragma unroll
        for (int j = kFirst; j < kEnd; ++j) {
#pragma unroll
          for (int x = 0; x < 4; ++x) {
            sums[r][x] = fmaf(tap[j], in[(step + r) % kRows][x + j], sums[r][x]);
          }
        }
      }
    }
  }
}

// Finds the instance for a strip whose columns `first` to `end` - 1 hold taps; whole ones first.
template <int kFirst = 0, int kEnd = 4>
__device__ __forceinline__ void AddAnyStrip(int first, int end, const float* corner,
                                            const float4* taps, int rows, Sums& sums) {
  if constexpr (kFirst + 1 < kEnd) {
    if (first > kFirst) return AddAnyStrip<kFirst + 1, kEnd>(first, end, corner, taps, rows, sums);
    if (end < kEnd) return AddAnyStrip<kFirst, kEnd - 1>(kFirst, end, corner, taps, rows, sums);
  }
  AddStrip<kFirst, kEnd>(corner, taps, rows, sums);
}

__device__ __forceinline__ void CarryAll(Sums& partial, Sums& total) {
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
#pragma unroll
    for (int x = 0; x < 4; ++x) Carry(partial[r][x], total[r][x]);
  }
}

__global__ void __launch_bounds__(kWarp* kWarps, 2)
    GeneralKernel(const __grid_constant__ DeviceBatch batch) {
  __shared__ alignas(16) float plane[(kTile.height + kChunkRows - 1) * kPitch];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kTile);
  if (batch.only_spoiled && *tile.spoiled == 0) return;
  const int row = static_cast<int>(threadIdx.y) * kRows;
  const int lead = Lead(batch.anchor_x);
  const int strips = DivideUp(lead + batch.kernel_width, 4);

  Sums partial = {};
  Sums total = {};
  int uncarried = 0;
  for (int top = 0; top < batch.kernel_height; top += kChunkRows) {
    const int rows = min(kChunkRows, batch.kernel_height - top);
    for (int first = 0; first < strips; first += kChunkStrips) {
      const int count = min(kChunkStrips, strips - first);
      __syncthreads();
      LoadWindow<kPitch, kWarps>(batch, tile,
                                 WindowOf(tile, batch.anchor_x + lead - 4 * first,
                                          batch.anchor_y - top, {4 * count, rows - 1}),
                                 plane);
      for (int strip = first; strip < first + count; ++strip) {
        const auto* taps = reinterpret_cast<const float4*>(tile.taps);
        AddAnyStrip(lead - 4 * strip, lead + batch.kernel_width - 4 * strip,
                    plane + row * kPitch + 4 * (threadIdx.x + strip - first),
                    taps + strip * batch.kernel_height + top, rows, partial);
        uncarried += 4 * rows;
        if (uncarried >= kTapsBetweenCarries) {
          CarryAll(partial, total);
          uncarried = 0;
        }
      }
    }
  }
  CarryAll(partial, total);
  StoreRows(batch, tile, tile.y + row, total, plane);
}

}  // namespace

Launch PrepareGeneralRegister(const PassBatch& batch, Workspace& workspace) {
  return Bind(GeneralKernel, dim3(kWarp, kWarps), workspace,
              UploadBatch(batch, kTile, workspace, TapsInStrips));
}

}  // namespace sluice::cuda
