#pragma once

#include <utility>

#include "common/plan/counted.h"
#include "kernels/cuda/device/planes.cuh"
#include "kernels/cuda/device/rows.cuh"

// Counting an image's samples. A block counts a tile in shared memory, where that holds the bins,
// and then adds to the image's histogram.
namespace sluice::cuda {

using Count = unsigned long long;  // NOLINT(google-runtime-int): what atomicAdd takes

constexpr Extent kCountedTile{kRowTile.width, 64};
constexpr int kMostSharedBins = 4096;

// `bin_of(sample)` is negative for one that is left out.
template <class BinOf>
__device__ __forceinline__ void CountTile(const DeviceBatch& batch, const Tile& tile, int channels,
                                          Counted counted, int bins, Count* histogram,
                                          const BinOf& bin_of) {
  __shared__ unsigned counts[kMostSharedBins];
  const int thread = static_cast<int>(ThreadIndex());
  const int shared_bins = bins <= kMostSharedBins ? bins : 0;
  for (int bin = thread; bin < shared_bins; bin += kCountedTile.width) counts[bin] = 0;
  __syncthreads();
  const int x = tile.x + thread;
  const int channel = x % channels;
  WithType(batch.input_type, [&](auto type) {
#pragma unroll 4
    for (int y = tile.y; y < tile.bottom && x < tile.width; ++y) {
      const std::size_t pixel = std::size_t{1} * y * tile.width + x - channel;
      const auto read = [&](int c) { return Read<decltype(type)>(tile.input, pixel + c); };
      const float sample = read(channel);
      const int bin = counted.Has(sample, channel, read) ? bin_of(sample) : -1;
      if (bin >= 0 && shared_bins > 0) atomicAdd(counts + bin, 1U);
      if (bin >= 0 && shared_bins == 0) atomicAdd(histogram + bin, Count{1});
    }
  });
  __syncthreads();
  for (int bin = thread; bin < shared_bins; bin += kCountedTile.width) {
    if (counts[bin] != 0) atomicAdd(histogram + bin, Count{counts[bin]});
  }
}

// For a kernel that calls CountTile, in blocks of kWarp x kRowWarps.
inline DeviceBatch UploadInputs(PassBatch batch, Workspace& workspace) {
  for (PassImage& image : batch.images) {
    image.width = image.inputs.input.width;
    image.height = image.inputs.input.height;
  }
  const int channels = batch.settings.channels;
  return UploadBatch(AsColumns(std::move(batch), channels), kCountedTile, workspace);
}

// For a kernel with a block for each row of a table.
inline DeviceBatch UploadTableRows(const PassBatch& batch, Workspace& workspace) {
  return UploadBatch(AsColumns(batch, 1), {batch.images.front().width, 1}, workspace);
}

inline Launch Clearing(std::byte* memory, std::size_t bytes, cudaStream_t stream) {
  return [=] { Check(cudaMemsetAsync(memory, 0, bytes, stream), "clearing a histogram"); };
}

}  // namespace sluice::cuda
