// Non-local means, all in registers. A thread has a few rows of one column, and the same rows at an
// offset. As that offset goes down, those slide along, so each costs one load. A patch's distance
// is summed down within the thread, and across by shuffles; the lanes at a warp's ends only serve
// that.

#include <cmath>

#include "common/plan/plan.h"
#include "kernels/cuda/device/planes.cuh"
#include "kernels/cuda/nonlinear/windows.cuh"

namespace sluice::cuda {
namespace {

constexpr int kMeansWarps = 4;
// Of a patch. Each reach up to this has its own code, and the others share one.
constexpr int kUsualReach = 3;
constexpr int kFurthestPatchReach = NlMeans::kLargestPatch / 2;

constexpr int RowsFor(int reach) { return reach >= 1 && reach <= kUsualReach ? 12 : 6; }
constexpr Extent TileFor(int reach) { return {kWarp - 2 * reach, kMeansWarps * RowsFor(reach)}; }

struct Patches {
  int reach;
  int search_reach;
  float falloff;
  float most_halvings;
};

// The sum of the lanes from `reach` before this one to `reach` after it: twice a run of reach + 1,
// which is made of runs that double in length.
__device__ __forceinline__ float SumAcross(float value, int reach) {
  float run = value;
  float onward = 0;
#pragma unroll
  for (int length = 1; length <= kFurthestPatchReach + 1; length *= 2) {
    const int done = (reach + 1) & (length - 1);
    if (((reach + 1) & length) != 0)
      onward = done == 0 ? run : onward + __shfl_down_sync(kWholeWarp, run, done);
    if (2 * length <= reach + 1) run += __shfl_down_sync(kWholeWarp, run, length);
  }
  return (onward - value) + __shfl_up_sync(kWholeWarp, onward, reach);
}

// The sum of the squares from `reach` rows above `centre` to `reach` below it.
template <int kReach>
__device__ __forceinline__ float SumOfColumn(const float* centre, int reach) {
  float sum = kReach <= kUsualReach ? centre[kReach] : centre[0];
#pragma unroll
  for (int i = 1; i <= kReach; ++i) {
    if constexpr (kReach <= kUsualReach) {
      // In neighbouring pairs, which the rows share.
      sum += centre[2 * i - 2 - kReach] + centre[2 * i - 1 - kReach];
    } else if (i <= reach) {
      sum += centre[-i] + centre[i];
    }
  }
  return sum;
}

template <int kCount, int kChannels>
__device__ __forceinline__ void LoadColumn(const DeviceBatch& batch, const Tile& tile, int column,
                                           const int* rows, float (&to)[kCount][kChannels]) {
  WithType(batch.input_type, [&](auto type) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const int y = rows[i];
      const std::size_t at = SampleIndex(batch, tile, column, y);
      for (int c = 0; c < kChannels; ++c) {
        to[i][c] = (column | y) < 0 ? batch.outside : Read<decltype(type)>(tile.input, at + c);
      }
    }
  });
}

// Adds the pixels of `other` to the sums, by how alike their patches are. The last sum is of the
// weights.
template <int kReach, int kHeld, int kChannels>
__device__ __forceinline__ void AddWeighted(const float (&own)[kHeld][kChannels],
                                            const float (&other)[kHeld][kChannels],
                                            const Patches& patches, int reach,
                                            float (&sums)[kHeld - 2 * kReach][kChannels + 1]) {
  float squares[kHeld] = {};
#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    for (int c = 0; c < kChannels; ++c)
      squares[i] = fmaf(own[i][c] - other[i][c], own[i][c] - other[i][c], squares[i]);
  }
#pragma unroll
  for (int r = 0; r < kHeld - 2 * kReach; ++r) {
    const float halvings =
        SumAcross(SumOfColumn<kReach>(squares + r + kReach, reach), reach) * patches.falloff;
    const float weight = PowerOfTwo(-halvings);
    if (halvings <= patches.most_halvings) {
      for (int c = 0; c < kChannels; ++c)
        sums[r][c] = fmaf(weight, other[r + kReach][c], sums[r][c]);
      sums[r][kChannels] += weight;
    }
  }
}

template <int kHeld, int kChannels>
__device__ __forceinline__ void SlideDown(float (&held)[kHeld][kChannels],
                                          const float (&next)[kChannels]) {
#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    for (int c = 0; c < kChannels; ++c) held[i][c] = i + 1 < kHeld ? held[i + 1][c] : next[c];
  }
}

template <int kChannels, int kReach>
__global__ void __launch_bounds__(kWarp* kMeansWarps)
    NlMeansKernel(const __grid_constant__ DeviceBatch batch, const Patches patches) {
  constexpr int kRows = RowsFor(kReach);
  constexpr int kHeld = kRows + 2 * kReach;
  extern __shared__ __align__(16) int resolved_rows[];
  if (!HasTile(batch)) return;
  const int reach = kReach <= kUsualReach ? kReach : patches.reach;
  const Tile tile = FindTile(batch, {kWarp - 2 * reach, kMeansWarps * kRows});
  const int margin = kReach + patches.search_reach;
  for (int i = static_cast<int>(ThreadIndex()); i <= kMeansWarps * kRows + 2 * margin;
       i += kWarp * kMeansWarps) {
    resolved_rows[i] = Resolve(tile.y - margin + i, tile.height, batch.border);
  }
  __syncthreads();
  const int top = tile.y + static_cast<int>(threadIdx.y) * kRows;
  if (top >= tile.bottom) return;
  const int x = tile.x + static_cast<int>(threadIdx.x) - reach;
  const int* const rows = resolved_rows + (top - tile.y) + patches.search_reach;

  float own[kHeld][kChannels];
  LoadColumn(batch, tile, Resolve(x, tile.width, batch.border), rows, own);
  float sums[kRows][kChannels + 1] = {};
#pragma unroll 1
  for (int dx = -patches.search_reach; dx <= patches.search_reach; ++dx) {
    const int column = Resolve(x + dx, tile.width, batch.border);
    float other[kHeld][kChannels];
    LoadColumn(batch, tile, column, rows - patches.search_reach, other);
#pragma unroll 1
    for (int dy = -patches.search_reach; dy <= patches.search_reach; ++dy) {
      float next[1][kChannels];
      LoadColumn(batch, tile, column, rows + dy + kHeld, next);
      AddWeighted<kReach>(own, other, patches, reach, sums);
      SlideDown(other, next[0]);
    }
  }

  if (x < tile.x || x >= tile.right) return;
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    if (top + r >= tile.bottom) break;
    const std::size_t at = SampleIndex(batch, tile, x, top + r);
    const float weights = sums[r][kChannels];
    for (int c = 0; c < kChannels; ++c) {
      Write(tile.output, batch.output_type, at + c,
            weights > 0 ? sums[r][c] / weights : own[r + kReach][c]);
    }
#pragma unroll 1
    for (int c = kChannels; kChannels > 1 && c < batch.channels; ++c) {
      Write(tile.output, batch.output_type, at + c, Read(tile.input, batch.input_type, at + c));
    }
  }
}

template <int kChannels>
auto* KernelFor(int reach) {
  if (reach == 1) return NlMeansKernel<kChannels, 1>;
  if (reach == 2) return NlMeansKernel<kChannels, 2>;
  return reach == kUsualReach ? NlMeansKernel<kChannels, kUsualReach>
                              : NlMeansKernel<kChannels, kFurthestPatchReach>;
}

}  // namespace

Launch PrepareNlMeans(const PassBatch& batch, Workspace& workspace) {
  const auto& means = std::get<NlMeans>(batch.pass->operation);
  const Patches patches{means.patch / 2, means.search / 2, means.Falloff(),
                        -std::log2(NlMeans::kLeastWeight)};
  const Extent tile = TileFor(patches.reach);
  DeviceBatch table = UploadBatch(batch, tile, workspace);
  if (means.joint) table.end_channel = 1;
  auto* kernel = means.joint ? KernelFor<3>(patches.reach) : KernelFor<1>(patches.reach);
  const std::size_t rows = tile.height + 2 * kFurthestPatchReach + means.search;
  const double instructions =
      (patches.reach <= kUsualReach ? 80.0 : 250.0) * means.search * (means.search + 4);
  return Bind(kernel, {dim3(kWarp, kMeansWarps), rows * sizeof(int), instructions}, workspace,
              table, patches);
}

}  // namespace sluice::cuda
