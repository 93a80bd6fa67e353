// A radix select: for each byte of the keys, one launch counts and another narrows the search.

#include "common/plan/plan.h"
#include "kernels/cuda/measures/forms.h"
#include "kernels/cuda/measures/histograms.cuh"

namespace sluice::cuda {
namespace {

constexpr int kSelectBits = 8;
constexpr int kCounters = Percentiles::Search::kSought << kSelectBits;

struct ImageSearch {
  Percentiles::Search search;
  Count counts[kCounters];
};

__global__ void CountDigitsKernel(const __grid_constant__ DeviceBatch batch, const int channels,
                                  const Counted counted, const Keys keys, const int shift,
                                  ImageSearch* images) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kCountedTile);
  const Percentiles::Search search = images[tile.image].search;
  CountTile(batch, tile, channels, counted, kCounters, images[tile.image].counts,
            [&](float sample) { return search.CounterOf(keys.Of(sample), shift, kSelectBits); });
}

__global__ void NarrowKernel(const __grid_constant__ DeviceBatch batch,
                             const Percentiles percentiles, const Keys keys, const int shift,
                             ImageSearch* images) {
  __shared__ Count counts[kCounters];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {2, 1});
  ImageSearch& image = images[tile.image];
  for (unsigned i = ThreadIndex(); i < kCounters; i += kWarp * kRowWarps) {
    counts[i] = image.counts[i];
    image.counts[i] = 0;
  }
  __syncthreads();
  if (ThreadIndex() != 0) return;
  Percentiles::Search search = image.search;
  if (shift + kSelectBits == keys.bits) search.Begin(percentiles, counts, kSelectBits);
  search.Narrow(counts, shift, kSelectBits);
  image.search = search;
  for (int i = 0; i < 2; ++i) reinterpret_cast<float*>(tile.output)[i] = search.Result(i, keys);
}

}  // namespace

std::size_t PercentilesTemporaryBytes(const PassBatch& batch) {
  return batch.images.size() * sizeof(ImageSearch);
}

Launch PreparePercentiles(const PassBatch& batch, Workspace& workspace) {
  const auto& percentiles = std::get<Percentiles>(batch.pass->operation);
  const Keys keys = KeysOf(batch.settings.input_type);
  std::byte* memory = workspace.Temporary(PercentilesTemporaryBytes(batch));
  auto* images = reinterpret_cast<ImageSearch*>(memory);
  const DeviceBatch inputs = UploadInputs(batch, workspace);
  const DeviceBatch tables = UploadTableRows(batch, workspace);
  const dim3 block(kWarp, kRowWarps);
  std::vector launches{Clearing(memory, PercentilesTemporaryBytes(batch), workspace.stream())};
  for (int shift = keys.bits - kSelectBits; shift >= 0; shift -= kSelectBits) {
    launches.push_back(Bind(CountDigitsKernel, block, workspace, inputs, batch.settings.channels,
                            percentiles.counted, keys, shift, images));
    launches.push_back(
        Bind(NarrowKernel, block, workspace, tables, percentiles, keys, shift, images));
  }
  return InOrder(std::move(launches));
}

}  // namespace sluice::cuda
