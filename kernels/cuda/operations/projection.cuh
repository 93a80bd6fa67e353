#pragma once

#include "common/operations/projection.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/device/rows.cuh"

namespace sluice::cuda {

static __global__ void ProjectionKernel(const __grid_constant__ DeviceBatch batch,
                                        const Projection projection,
                                        const int* __restrict__ heights) {
  ForEachInRows(batch, [&](const Tile& tile, std::size_t index, int /*x*/, int /*y*/) {
    const int rows = heights[tile.image];
    Projection::Total total;
    WithType(batch.input_type, [&](auto sample) {
#pragma unroll 8
      for (std::size_t y = 0; y < rows; ++y)
        projection.Add(Read<decltype(sample)>(tile.input, y * tile.width + index), total);
    });
    Write(tile.output, batch.output_type, index, projection.Result(total));
  });
}

inline Choice Choose(const Projection& projection, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {"project", [projection](const PassBatch& batch, Workspace& workspace) {
            std::vector<int> heights;
            for (const PassImage& image : batch.images)
              heights.push_back(image.inputs.input.height);
            return BindRows(ProjectionKernel, batch, batch.settings.channels, workspace, projection,
                            workspace.Upload(heights));
          }};
}

}  // namespace sluice::cuda
