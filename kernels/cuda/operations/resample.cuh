#pragma once

#include <map>
#include <vector>

#include "common/operations/resample.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/device/rows.cuh"

namespace sluice::cuda {

struct ResampledImage {
  const Interval* runs;  // As in ResamplingTaps.
  const float* weights;
  int pitch;
  int input_row;  // In samples.
};

static __global__ void ResampleKernel(const __grid_constant__ DeviceBatch batch, const int channels,
                                      const bool vertical, const bool premultiply,
                                      const ResampledImage* __restrict__ images) {
  ForEachInRows(batch, [&](const Tile& tile, std::size_t index, int x, int y) {
    const ResampledImage image = images[tile.image];
    const int channel = x % channels;
    const std::size_t place = vertical ? y : x / channels;
    const Interval run = image.runs[place];
    const std::size_t step = vertical ? image.input_row : channels;
    std::size_t at =
        run.first * step + (vertical ? x : static_cast<std::size_t>(y) * image.input_row + channel);
    const int to_alpha = premultiply ? channels - 1 - channel : 0;
    float partial = 0;
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < run.count; ++i, at += step) {
      float value = Read(tile.input, batch.input_type, at);
      if (to_alpha != 0) value *= Read(tile.input, batch.input_type, at + to_alpha);
      partial = fmaf(__ldg(image.weights + place * image.pitch + i), value, partial);
      if (i % 64 == 63) KahanAdd(partial, sum);
    }
    Write(tile.output, batch.output_type, index, sum + partial);
  });
}

inline Launch PrepareResample(const Resample& resample, const PassBatch& batch,
                              Workspace& workspace) {
  const int channels = batch.settings.channels;
  std::map<Resampling, ResampledImage> uploaded;
  std::vector<ResampledImage> images;
  for (const PassImage& image : batch.images) {
    const auto [known, is_new] = uploaded.try_emplace(resample.Between(image.inputs));
    if (is_new) {
      const ResamplingTaps taps(known->first);
      known->second = {workspace.Upload(taps.runs), workspace.Upload(taps.weights), taps.pitch};
    }
    images.emplace_back(known->second).input_row = image.inputs.input.width * channels;
  }
  return BindRows(ResampleKernel, batch, channels, workspace, channels, resample.axis == Axis::kY,
                  resample.premultiply, workspace.Upload(images));
}

inline Choice Choose(const Resample& resample, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {"resample", std::bind_front(PrepareResample, std::cref(resample))};
}

}  // namespace sluice::cuda
