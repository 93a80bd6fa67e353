// Larger medians of u8, from a histogram of the samples themselves.

#include "common/plan/plan.h"
#include "kernels/cuda/nonlinear/forms.h"
#include "kernels/cuda/nonlinear/sliding_histogram.cuh"

namespace sluice::cuda {
namespace {

constexpr int kByteWarps = 2;
constexpr int kColumns = kWarp * kByteWarps;
constexpr int kLoadsInFlight = 8;
using ByteHistogram = SlidingHistogram<256, kColumns>;

// A taller tile starts fewer histograms.
constexpr Extent TileFor(const Footprint& window) {
  return {kColumns, window.height < 24 ? 64 : 128};
}

__global__ void __launch_bounds__(kColumns)
    ByteMedianKernel(const __grid_constant__ DeviceBatch batch, const Footprint window,
                     const int rank) {
  extern __shared__ __align__(16) unsigned counts[];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, TileFor(window));
  auto* plane = reinterpret_cast<std::uint8_t*>(counts) + ByteHistogram::kSharedBytes;
  const int thread = static_cast<int>(ThreadIndex());
  const int pitch = kColumns + window.width - 1;
  const int rows = tile.bottom - tile.y + window.height - 1;
  const auto* input = reinterpret_cast<const std::uint8_t*>(tile.input);
  for (int column = thread; column < tile.right - tile.x + window.width - 1; column += kColumns) {
    const int x = Resolve(tile.x - window.width / 2 + column, tile.width, batch.border);
    for (int top = 0; top < rows; top += kLoadsInFlight) {
      int samples[kLoadsInFlight];
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) {
        const int y = Resolve(tile.y - window.height / 2 + top + i, tile.height, batch.border);
        samples[i] = static_cast<int>(batch.outside);
        if (x != kOutside && y != kOutside)
          samples[i] = __ldg(input + SampleIndex(batch, tile, x, y));
      }
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) plane[(top + i) * pitch + column] = samples[i];
    }
  }
  __syncthreads();

  if (tile.x + thread >= tile.right) return;
  ByteHistogram histogram(counts, plane + thread, pitch, {window.width, window.height});
  std::byte* to = tile.output + SampleIndex(batch, tile, tile.x + thread, tile.y);
  for (int y = tile.y; y < tile.bottom; ++y, to += tile.width * batch.channels) {
    histogram.AddLastRow();
    *to = static_cast<std::byte>(histogram.Find(rank).bin);
    histogram.MoveDown();
  }
}

std::size_t SharedBytesFor(const Footprint& window) {
  const std::size_t rows = RoundUp(TileFor(window).height + window.height - 1, kLoadsInFlight);
  return ByteHistogram::kSharedBytes + (kColumns + window.width - 1) * rows;
}

Launch PrepareByteMedian(const PassBatch& batch, Workspace& workspace) {
  const auto& [window, sampling, ranking] = std::get<Median>(batch.pass->operation);
  const Extent tile = TileFor(window);
  // With so few warps, an instruction takes the time of several.
  const double samples = window.width * (2 + static_cast<double>(window.height) / tile.height);
  return Bind(ByteMedianKernel,
              {dim3(kWarp, kByteWarps), SharedBytesFor(window), 4000 + 50 * samples}, workspace,
              UploadBatch(batch, tile, workspace), window,
              ranking.Upper(window.width * window.height));
}

}  // namespace

Prepare* FindByteMedian(const Median& median, const PassBatch& batch, const Target& target) {
  const bool applies = batch.settings.input_type == SampleType::kU8 &&
                       median.window.bounds().area() <= kMostSamplesInHistogram &&
                       SharedBytesFor(median.window) <= target.shared_bytes;
  return applies ? PrepareByteMedian : nullptr;
}

}  // namespace sluice::cuda
