// Passes with a thread for each output sample, and no halo: AlphaResolve, Pointwise and Resample.

#include <map>

#include "common/plan/resampling.h"
#include "kernels/cuda/implementations.h"
#include "kernels/cuda/samples.cuh"

namespace sluice::cuda {
namespace {

constexpr int kWarps = 8;
constexpr int kTileRows = 32;

__global__ void AlphaKernel(const __grid_constant__ DeviceBatch batch, const AlphaResolve resolve) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {kWarp, kTileRows});
  const int x = tile.x + static_cast<int>(threadIdx.x);
  if (x >= tile.width) return;
  const int to_alpha = batch.channels - 1 - tile.channel;
  const int end = min(tile.y + kTileRows, tile.height);
  for (int y = tile.y + static_cast<int>(threadIdx.y); y < end; y += kWarps) {
    const std::size_t index = SampleIndex(batch, tile, x, y);
    const float alpha = Read<float>(tile.input, index + to_alpha);
    Write(tile.output, batch.output_type, index,
          to_alpha == 0 ? alpha * resolve.alpha_gain
                        : resolve.Colour(Read<float>(tile.input, index), alpha, batch.output_type));
  }
}

// Calls `body(index, x, y)` for each of the thread's samples, in a batch from UploadAsRows.
template <class Body>
__device__ __forceinline__ void ForEachSample(const Tile& tile, Body body) {
  const int x = tile.x + static_cast<int>(threadIdx.y * kWarp + threadIdx.x);
  if (x >= tile.width) return;
#pragma unroll 4
  for (int y = tile.y; y < tile.bottom; ++y)
    body(static_cast<std::size_t>(y) * tile.width + x, x, y);
}

constexpr Extent kRowTile{kWarp * kWarps, 8};

DeviceBatch UploadAsRows(PassBatch batch, Workspace& workspace) {
  for (PassImage& image : batch.images) image.width *= batch.settings.channels;
  batch.settings.channels = 1;
  return UploadBatch(batch, kRowTile, workspace);
}

__global__ void PointwiseKernel(const __grid_constant__ DeviceBatch batch, const int channels,
                                const Pointwise operation) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kRowTile);
  ForEachSample(tile, [&](std::size_t index, int x, int /*y*/) {
    const float a = Read(tile.input, batch.input_type, index);
    const float b = Read(tile.origin, batch.origin_type, index);
    Write(tile.output, batch.output_type, index,
          operation.Apply(a, b, x % channels, [](float square) { return sqrtf(square); }));
  });
}

struct ResampledImage {
  const ResamplingTaps::Run* runs;
  const float* weights;
  int pitch;
  int input_row;  // In samples.
};

__global__ void ResampleKernel(const __grid_constant__ DeviceBatch batch, const int channels,
                               const Resample resample, const ResampledImage* images) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kRowTile);
  const ResampledImage image = images[tile.image];
  ForEachSample(tile, [&](std::size_t index, int x, int y) {
    const int channel = x % channels;
    const std::size_t place = resample.vertical ? y : x / channels;
    const ResamplingTaps::Run run = image.runs[place];
    const std::size_t step = resample.vertical ? image.input_row : channels;
    std::size_t at =
        run.first * step +
        (resample.vertical ? x : static_cast<std::size_t>(y) * image.input_row + channel);
    const int to_alpha = resample.premultiply ? channels - 1 - channel : 0;
    float partial = 0;
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < run.count; ++i, at += step) {
      float value = Read(tile.input, batch.input_type, at);
      if (to_alpha != 0) value *= Read(tile.input, batch.input_type, at + to_alpha);
      partial = fmaf(__ldg(image.weights + place * image.pitch + i), value, partial);
      if (i % 64 == 63) Carry(partial, sum);
    }
    Write(tile.output, batch.output_type, index, sum + partial);
  });
}

}  // namespace

Launch PreparePointwise(const PassBatch& batch, const Pointwise& operation, Workspace& workspace) {
  return Bind(PointwiseKernel, dim3(kWarp, kWarps), workspace, UploadAsRows(batch, workspace),
              batch.settings.channels, operation);
}

Launch PrepareResample(const PassBatch& batch, const Resample& resample, Workspace& workspace) {
  std::map<std::pair<int, int>, ResampledImage> by_lengths;
  std::vector<ResampledImage> images;
  for (const PassImage& image : batch.images) {
    const auto [from, to] = resample.vertical ? std::pair(image.input_size.height, image.height)
                                              : std::pair(image.input_size.width, image.width);
    const auto [known, is_new] = by_lengths.try_emplace({from, to});
    if (is_new) {
      const ResamplingTaps taps(resample.interpolation, from, to);
      known->second = {workspace.Upload(taps.runs), workspace.Upload(taps.weights), taps.pitch};
    }
    images.emplace_back(known->second).input_row = image.input_size.width * batch.settings.channels;
  }
  const ResampledImage* table = workspace.Upload(images);
  return Bind(ResampleKernel, dim3(kWarp, kWarps), workspace, UploadAsRows(batch, workspace),
              batch.settings.channels, resample, table);
}

Launch PrepareAlpha(const PassBatch& batch, const AlphaResolve& resolve, Workspace& workspace) {
  return Bind(AlphaKernel, dim3(kWarp, kWarps), workspace,
              UploadBatch(batch, {kWarp, kTileRows}, workspace), resolve);
}

}  // namespace sluice::cuda
