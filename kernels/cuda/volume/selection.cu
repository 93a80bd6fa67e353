// Any rank under any footprint. A thread has one output, and reads a padded copy of the volume's
// keys through the cache.

#include "kernels/cuda/volume/selection.cuh"
#include "kernels/cuda/volume/sorting.cuh"

#include "kernels/cuda/volume/padded.cuh"

namespace sluice::cuda {
namespace {

constexpr int3 kSelectionTile{kWarp, 4, 2};

struct AsKey {
  Keys keys;

  __device__ unsigned operator()(float value) const { return keys.Of(value); }
};

// Sorts a window of up to kMost keys. What it lacks of those counts as NaN, which comes last.
template <std::size_t kMost>
__device__ __forceinline__ float RankBySorting(const Ranking& ranking, const Keys& keys, int count,
                                               const unsigned* window, const std::size_t* offsets) {
  Registers<unsigned, kMost> all;
#pragma unroll
  for (int i = 0; i < kMost; ++i)
    all[i] = i < count ? __ldg(window + __ldg(offsets + i)) : Keys::kOfNaN;
  all = InOrderOfValue(all);
  // Registers cannot be indexed.
  const auto at = [&](int rank) {
    unsigned key = all[0];
#pragma unroll
    for (int i = 1; i < kMost; ++i) key = i == rank ? all[i] : key;
    return keys.Value(key);
  };
  int present = 0;
#pragma unroll
  for (int i = 0; i < kMost; ++i) present += all[i] != Keys::kOfNaN ? 1 : 0;
  if (!ranking.Gives(present, count)) return kNaN;
  const float high = at(ranking.Upper(present));
  if (ranking.Lower(present) == ranking.Upper(present)) return high;
  const float low = at(ranking.Lower(present));
  return low == high ? high : low / 2 + high / 2;
}

// kMostSorted is zero for a window that is searched instead.
template <std::size_t kMostSorted>
__global__ void __launch_bounds__(kSelectionTile.x* kSelectionTile.y* kSelectionTile.z)
    SelectInVolumeKernel(const __grid_constant__ DeviceVolume volume,
                         const __grid_constant__ VolumeGrid grid, const PaddedVolume padded,
                         const unsigned* __restrict__ words,
                         const std::size_t* __restrict__ offsets, const int count,
                         const Ranking ranking) {
  const int4 corner = grid.Corner();
  const int x = corner.x + static_cast<int>(threadIdx.x);
  const int y = corner.y + static_cast<int>(threadIdx.y);
  const int z = corner.z + static_cast<int>(threadIdx.z);
  if (x >= volume.width || y >= volume.height || z >= volume.depth) return;
  const unsigned* window = words + padded.Index(x, y, z, corner.w);
  const Keys keys = KeysOf(volume.input_type);
  float result = 0;
  if constexpr (kMostSorted > 0) {
    result = RankBySorting<kMostSorted>(ranking, keys, count, window, offsets);
  } else {
    result = RankKeys(ranking, keys, count, [&](const auto& visit) {
#pragma unroll 8
      for (int i = 0; i < count; ++i) visit(__ldg(window + __ldg(offsets + i)));
    });
  }
  Write(volume.output, volume.output_type,
        volume.Index(z, (y * volume.width + x) * volume.channels + corner.w), result);
}

// The larger network takes a box of 5 a side, or a ball of 7.
auto* SelectionKernelFor(int count, bool extreme) {
  if (extreme || count > 125) return &SelectInVolumeKernel<0>;
  return count > 45 ? &SelectInVolumeKernel<125> : &SelectInVolumeKernel<45>;
}

Launch PrepareSelection(const VolumeRank& rank, const DeviceVolume& volume, Workspace& workspace) {
  constexpr double kForVisit = 10;  // Instructions.
  const PaddedVolume padded(volume, rank.bounds());
  auto* words = reinterpret_cast<unsigned*>(workspace.Temporary(padded.bytes()));
  std::vector<std::size_t> places;
  for (const FootprintRank::Run& run : rank.runs) {
    for (int x = run.x; x < run.x + run.count; ++x)
      places.push_back(padded.Index(x, run.y, run.z, 0));
  }
  const std::size_t* offsets = workspace.Upload(places);
  const Keys keys = KeysOf(volume.input_type);
  const Ranking ranking = rank.ranking;
  const int count = rank.samples();
  const bool extreme = ranking.percent == 0 || ranking.percent == 100;
  const int rounds = extreme ? 1 : keys.bits;
  cudaStream_t stream = workspace.stream();
  const auto queue = [=](const VolumeGrid& part, int blocks) {
    const dim3 threads(kSelectionTile.x, kSelectionTile.y, kSelectionTile.z);
    SelectionKernelFor(count, extreme)<<<blocks, threads, 0, stream>>>(volume, part, padded, words,
                                                                       offsets, count, ranking);
  };
  return InOrder({PadVolume(volume, padded, AsKey{keys}, words, workspace),
                  VolumeGrid(volume, kSelectionTile)
                      .InPieces(kLightOutput + kForVisit * count * rounds, workspace, queue)});
}

}  // namespace

Choice ChooseVolumeSelection(const VolumeRank& rank, const PassBatch& batch) {
  const auto prepare = [&rank](const PassBatch& volumes, Workspace& workspace) {
    return ForEachVolume(volumes, [&](const DeviceVolume& volume) {
      return PrepareSelection(rank, volume, workspace);
    });
  };
  const auto padded = [&](const DeviceVolume& volume) {
    return PaddedVolume(volume, rank.bounds()).bytes();
  };
  return {"counting", prepare, MostOfVolumes(batch, padded), rank.samples() * sizeof(std::size_t)};
}

}  // namespace sluice::cuda
