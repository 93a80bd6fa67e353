#pragma once

#include <algorithm>
#include <vector>

#include "common/operations/resample.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/device/rows.cuh"
#include "kernels/cuda/device/team.cuh"
#include "kernels/cuda/linear/resampling_tables.h"

// One axis alone, for the steep shrinks that linear/resize.cu does not take.
namespace sluice::cuda {

constexpr int kLongestRunOfThread = 8192;
constexpr double kForResampledInput = 40;  // Instructions.

struct ResampledAxis {
  int channels;
  bool vertical;
  bool premultiply;
};

// The weighted sum of every kStride-th input of an output's run, from the `first`.
template <int kStride>
__device__ __forceinline__ float SumOfRun(const DeviceBatch& batch, const Tile& tile,
                                          const ResamplingTable& image, const ResampledAxis& axis,
                                          int x, int y, int first) {
  const auto [channels, vertical, premultiply] = axis;
  const int channel = x % channels;
  const std::size_t place = vertical ? y : x / channels;
  const Interval run = image.runs[place];
  const std::size_t step = vertical ? image.input_row : channels;
  std::size_t at = (run.first + first) * step +
                   (vertical ? x : static_cast<std::size_t>(y) * image.input_row + channel);
  const int to_alpha = premultiply ? channels - 1 - channel : 0;
  float partial = 0;
  float sum = 0;
#pragma unroll 1
  for (int i = first; i < run.count; i += kStride, at += kStride * step) {
    float value = Read(tile.input, batch.input_type, at);
    if (to_alpha != 0) value *= Read(tile.input, batch.input_type, at + to_alpha);
    partial = fmaf(__ldg(image.weights + place * image.pitch + i), value, partial);
    if (i / kStride % 64 == 63) KahanAdd(partial, sum);
  }
  return sum + partial;
}

static __global__ void ResampleKernel(const __grid_constant__ DeviceBatch batch,
                                      const ResampledAxis axis,
                                      const ResamplingTable* __restrict__ images) {
  ForEachInRows(batch, [&](const Tile& tile, std::size_t index, int x, int y) {
    const ResamplingTable image = images[tile.image];
    Write(tile.output, batch.output_type, index, SumOfRun<1>(batch, tile, image, axis, x, y, 0));
  });
}

// A tile is one output sample.
static __global__ void __launch_bounds__(kTeamThreads)
    ResampleInTeamsKernel(const __grid_constant__ DeviceBatch batch, const ResampledAxis axis,
                          const ResamplingTable* __restrict__ images) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {1, 1});
  const int thread = static_cast<int>(ThreadIndex());
  const float sum = SumInTeam(
      SumOfRun<kTeamThreads>(batch, tile, images[tile.image], axis, tile.x, tile.y, thread));
  if (thread != 0) return;
  Write(tile.output, batch.output_type, SampleIndex(batch, tile, tile.x, tile.y), sum);
}

inline Launch PrepareResample(const Resample& resample, const PassBatch& batch,
                              Workspace& workspace) {
  const int channels = batch.settings.channels;
  const std::vector<ResamplingTable> images = UploadResamplingTables(batch, workspace);
  const int longest = std::ranges::max(images, {}, &ResamplingTable::pitch).pitch;
  const bool in_teams = longest > kLongestRunOfThread;
  const Block block{in_teams ? kTeam : dim3(kWarp, kRowWarps), 0,
                    kLightOutput + kForResampledInput * longest};
  return Bind(
      in_teams ? ResampleInTeamsKernel : ResampleKernel, block, workspace,
      UploadBatch(AsColumns(batch, channels), in_teams ? Extent{1, 1} : kRowTile, workspace),
      ResampledAxis{channels, resample.axis == Axis::kY, resample.premultiply},
      workspace.Upload(images));
}

inline Choice Choose(const Resample& resample, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {"resample", std::bind_front(PrepareResample, std::cref(resample))};
}

}  // namespace sluice::cuda
