#pragma once

#include "common/operations/grey.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/device/rows.cuh"

namespace sluice::cuda {

// A thread has whole pixels, of `channels` in the input.
static __global__ void GreyKernel(const __grid_constant__ DeviceBatch batch, const int channels,
                                  const Grey grey) {
  const int written = channels - grey.colours + 1;
  WithType(batch.input_type, [&](auto sample) {
    ForEachInRows(batch, [&](const Tile& tile, std::size_t pixel, int /*x*/, int /*y*/) {
      const auto read = [&](int c) {
        return Read<decltype(sample)>(tile.input, pixel * channels + c);
      };
      for (int channel = 0; channel < written; ++channel) {
        Write(tile.output, batch.output_type, pixel * written + channel, grey.Apply(channel, read));
      }
    });
  });
}

inline Choice Choose(const Grey& grey, const PassBatch& /*batch*/, const Target& /*target*/) {
  return {"direct", [grey](const PassBatch& batch, Workspace& workspace) {
            return BindRows(GreyKernel, batch, 1, workspace, batch.settings.channels, grey);
          }};
}

}  // namespace sluice::cuda
