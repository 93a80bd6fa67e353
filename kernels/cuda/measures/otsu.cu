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

__device__ Otsu::Bins BinsOf(const DeviceBatch& batch, const Tile& tile) {
  return {batch.input_type, Read<float>(tile.second_input, 0), Read<float>(tile.second_input, 1)};
}

__global__ void CountLevelsKernel(const __grid_constant__ DeviceBatch batch, const int channels,
                                  const Counted counted, Count* histograms) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kCountedTile);
  const Otsu::Bins bins = BinsOf(batch, tile);
  CountTile(batch, tile, channels, counted, bins.count,
            histograms + tile.image * MostBins(batch.input_type),
            [&](float sample) { return bins.Of(sample); });
}

__global__ void __launch_bounds__(kTeamThreads)
    SplitKernel(const __grid_constant__ DeviceBatch batch, const Count* histograms) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {1, 1});
  const Otsu::Bins bins = BinsOf(batch, tile);
  const Count* counts = histograms + tile.image * MostBins(batch.input_type);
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
  return batch.images.size() * MostBins(batch.settings.input_type) * sizeof(Count);
}

Launch PrepareOtsu(const PassBatch& batch, Workspace& workspace) {
  std::byte* memory = workspace.Temporary(OtsuTemporaryBytes(batch));
  auto* histograms = reinterpret_cast<Count*>(memory);
  return InOrder(
      {Clearing(memory, OtsuTemporaryBytes(batch), workspace.stream()),
       Bind(CountLevelsKernel, dim3(kWarp, kRowWarps), workspace, UploadInputs(batch, workspace),
            batch.settings.channels, std::get<Otsu>(batch.pass->operation).counted, histograms),
       Bind(SplitKernel, kTeam, workspace, UploadTableRows(batch, workspace), histograms)});
}

}  // namespace sluice::cuda
