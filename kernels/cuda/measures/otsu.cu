// One launch counts. In another, each thread of a team tries the splits among some of the bins.

#include "common/plan/plan.h"
#include "kernels/cuda/device/team.cuh"
#include "kernels/cuda/measures/forms.h"
#include "kernels/cuda/measures/histograms.cuh"

namespace sluice::cuda {
namespace {

constexpr std::size_t MostBins(SampleType type) {
  return SampleBytes(type) == 2 ? 1 << 16 : Otsu::kBinsOfFloats;
}

__device__ Otsu::Bins BinsOf(const Otsu& otsu, const Tile& tile) {
  return {otsu.levels, Read<float>(tile.second_input, 0), Read<float>(tile.second_input, 1)};
}

__global__ void CountLevelsKernel(const __grid_constant__ DeviceBatch batch, const int channels,
                                  const Otsu otsu, Count* histograms) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kCountedTile);
  const Otsu::Bins bins = BinsOf(otsu, tile);
  CountTile(batch, tile, channels, otsu.counted, bins.count,
            histograms + tile.image * MostBins(otsu.levels),
            [&](float sample) { return bins.Of(sample); });
}

__global__ void __launch_bounds__(kTeamThreads)
    SplitKernel(const __grid_constant__ DeviceBatch batch, const Otsu otsu,
                const Count* histograms) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {1, 1});
  const Otsu::Bins bins = BinsOf(otsu, tile);
  const Count* counts = histograms + tile.image * MostBins(otsu.levels);
  const Interval own = ShareOfThread(bins.count);
  Otsu::Moments moments;
  for (int bin = own.first; bin < own.end(); ++bin) moments.Add(bin, counts[bin]);
  const Otsu::Moments below{SumBeforeInTeam(moments.samples), SumBeforeInTeam(moments.sum)};
  const Otsu::Moments all{SumInTeam(moments.samples), SumInTeam(moments.sum)};
  const Otsu::Split split = Otsu::BestSplit(counts, own, below, all);
  const double best =
      ReduceInTeam(split.variance, [](double one, double other) { return fmax(one, other); });
  const int bin = ReduceInTeam(split.variance == best ? split.bin : bins.count,
                               [](int one, int other) { return min(one, other); });
  if (ThreadIndex() == 0) *reinterpret_cast<float*>(tile.output) = bins.Centre(bin);
}

}  // namespace

std::size_t OtsuTemporaryBytes(const PassBatch& batch) {
  return batch.images.size() * MostBins(std::get<Otsu>(batch.pass->operation).levels) *
         sizeof(Count);
}

Launch PrepareOtsu(const PassBatch& batch, Workspace& workspace) {
  const auto& otsu = std::get<Otsu>(batch.pass->operation);
  std::byte* memory = workspace.Temporary(OtsuTemporaryBytes(batch));
  auto* histograms = reinterpret_cast<Count*>(memory);
  return InOrder(
      {Clearing(memory, OtsuTemporaryBytes(batch), workspace.stream()),
       Bind(CountLevelsKernel, dim3(kWarp, kRowWarps), workspace, UploadInputs(batch, workspace),
            batch.settings.channels, otsu, histograms),
       Bind(SplitKernel, kTeam, workspace, UploadTableRows(batch, workspace), otsu, histograms)});
}

}  // namespace sluice::cuda
