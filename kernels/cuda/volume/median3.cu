// The median of 3x3x3, by a network of comparisons. A thread takes one pixel through the depth. It
// sorts the nine samples of each slice once, and merges two slices once for the two outputs that
// hold both: about 90 minima and maxima for each output, where sorting all 27 takes 300.

#include "common/base/samples.h"
#include "kernels/cuda/volume/selection.cuh"
#include "kernels/cuda/volume/sorting.cuh"
#include "kernels/cuda/volume/volume.cuh"

namespace sluice::cuda {
namespace {

constexpr Extent kMedianTile{kWarp, 4};
constexpr int kMedianRank = 13;

template <std::size_t kCount>
using Sorted = Registers<float, kCount>;

// Of the ways to take the 14 least from the two lists, the one whose greatest is least.
__device__ __forceinline__ float MiddleOf(const Sorted<18>& pair, const Sorted<9>& third) {
  float middle = pair[kMedianRank];
#pragma unroll
  for (int i = 0; i < 9; ++i) middle = fminf(middle, fmaxf(third[i], pair[kMedianRank - 1 - i]));
  return middle;
}

// For the few windows that may hold a NaN, which a minimum would pass over.
__device__ __noinline__ float MedianAroundNan(const DeviceVolume& volume, Ranking ranking,
                                              int4 at) {
  unsigned window[27];
  const Keys keys = KeysOf(SampleType::kF32);
  for (int i = 0; i < 27; ++i) {
    const int x = Resolve(at.x + i % 3 - 1, volume.width, volume.border);
    const int y = Resolve(at.y + i / 3 % 3 - 1, volume.height, volume.border);
    const int z = Resolve(at.z + i / 9 - 1, volume.depth, volume.border);
    const std::size_t index = volume.Index(z, (y * volume.width + x) * volume.channels + at.w);
    window[i] = keys.Of((x | y | z) < 0 ? volume.outside : Read<float>(volume.input, index));
  }
  return RankKeys(ranking, keys, 27, [&](const auto& visit) {
    for (const unsigned key : window) visit(key);
  });
}

struct SortedSlice {
  Sorted<9> samples;
  float sum;  // NaN if any of them is.
};

template <class T>
__global__ void __launch_bounds__(kMedianTile.width* kMedianTile.height)
    VolumeMedian3Kernel(const __grid_constant__ DeviceVolume volume,
                        const __grid_constant__ VolumeGrid grid, const Ranking ranking) {
  const int4 corner = grid.Corner();
  const int x = corner.x + static_cast<int>(threadIdx.x);
  const int y = corner.y + static_cast<int>(threadIdx.y);
  if (x >= volume.width || y >= volume.height) return;
  int places[9];  // In a slice, or negative outside it.
#pragma unroll
  for (int i = 0; i < 9; ++i) {
    const int column = Resolve(x + i % 3 - 1, volume.width, volume.border);
    const int row = Resolve(y + i / 3 - 1, volume.height, volume.border);
    places[i] =
        (column | row) < 0 ? -1 : (row * volume.width + column) * volume.channels + corner.w;
  }
  const auto load = [&](int index) {
    const int z = Resolve(index, volume.depth, volume.border);
    const T* slice = reinterpret_cast<const T*>(volume.input) + volume.Index(z, 0);
    SortedSlice loaded{};
#pragma unroll
    for (int i = 0; i < 9; ++i) {
      loaded.samples[i] =
          (z | places[i]) < 0 ? volume.outside : static_cast<float>(__ldg(slice + places[i]));
      if constexpr (std::is_same_v<T, float>) loaded.sum += loaded.samples[i];
    }
    loaded.samples = InOrderOfValue(loaded.samples);
    return loaded;
  };
  const int end = min(corner.z + grid.tile.z, volume.depth);
  SortedSlice first = load(corner.z - 1);
  SortedSlice second = load(corner.z);
#pragma unroll 1
  for (int z = corner.z; z < end; z += 2) {
    const SortedSlice third = load(z + 1);
    const SortedSlice fourth = load(z + 2);
    const Sorted<18> pair = Merged(second.samples, third.samples);
    const auto store = [&](int slice, const SortedSlice& other) {
      float median = MiddleOf(pair, other.samples);
      if (IsNaN(second.sum + third.sum + other.sum))
        median = MedianAroundNan(volume, ranking, {x, y, slice, corner.w});
      reinterpret_cast<T*>(volume.output)[volume.Index(slice, places[4])] = Narrow<T>(median);
    };
    store(z, first);
    if (z + 1 < end) store(z + 1, fourth);
    first = third;
    second = fourth;
  }
}

}  // namespace

Choice ChooseVolumeMedian3(const VolumeRank& rank) {
  return {"network", [ranking = rank.ranking](const PassBatch& batch, Workspace& workspace) {
            cudaStream_t stream = workspace.stream();
            void (*function)(DeviceVolume, VolumeGrid, Ranking) = nullptr;
            WithSampleType(batch.settings.input_type,
                           [&]<class T>(T) { function = VolumeMedian3Kernel<T>; });
            return ForEachVolume(batch, [&](const DeviceVolume& volume) {
              const int slices =
                  SlicesOfBlock(volume, kMedianTile, 8, 64 * workspace.device().multiprocessors);
              const VolumeGrid grid(volume, {kMedianTile.width, kMedianTile.height, slices});
              return grid.InPieces(
                  2 * kLightOutput, workspace, [=](const VolumeGrid& part, int blocks) {
                    function<<<blocks, dim3(kMedianTile.width, kMedianTile.height), 0, stream>>>(
                        volume, part, ranking);
                  });
            });
          }};
}

}  // namespace sluice::cuda
