#pragma once

#include "common/operations/alpha_resolve.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/device/rows.cuh"

namespace sluice::cuda {

// The input is f32.
static __global__ void AlphaResolveKernel(const __grid_constant__ DeviceBatch batch,
                                          const int channels, const AlphaResolve resolve) {
  ForEachInRows(batch, [&](const Tile& tile, std::size_t index, int x, int /*y*/) {
    const int to_alpha = channels - 1 - x % channels;
    const float alpha = Read<float>(tile.input, index + to_alpha);
    Write(tile.output, batch.output_type, index,
          to_alpha == 0 ? resolve.Alpha(alpha)
                        : resolve.Colour(Read<float>(tile.input, index), alpha, batch.output_type));
  });
}

inline Choice Choose(const AlphaResolve& resolve, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {"", [&resolve](const PassBatch& batch, Workspace& workspace) {
            const int channels = batch.settings.channels;
            return BindRows(AlphaResolveKernel, batch, channels, workspace, channels, resolve);
          }};
}

}  // namespace sluice::cuda
