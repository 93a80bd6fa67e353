#pragma once

#include "common/operations/projection.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/device/rows.cuh"

namespace sluice::cuda {

// Most GPUs are slow with doubles, which a maximum of some floats does not need.
template <int kCount>
__device__ __forceinline__ float MaximumOf(const float (&samples)[kCount], bool skips_nan) {
  float most = samples[0];
  float sum = 0;  // Of magnitudes, so it is NaN only if a sample is.
#pragma unroll
  for (const float value : samples) {
    most = fmaxf(most, value);
    sum += fabsf(value);
  }
  return IsNaN(sum) && !skips_nan ? sum : most;
}

static __global__ void ProjectionKernel(const __grid_constant__ DeviceBatch batch,
                                        const Projection projection,
                                        const int* __restrict__ heights) {
  ForEachInRows(batch, [&](const Tile& tile, std::size_t index, int /*x*/, int /*y*/) {
    const int rows = heights[tile.image];
    Projection::Total total;
    WithType(batch.input_type, [&](auto sample) {
      constexpr int kInFlight = 16;
      for (int top = 0; top < rows; top += kInFlight) {
        float samples[kInFlight];
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          const std::size_t y = min(top + i, rows - 1);
          samples[i] = Read<decltype(sample)>(tile.input, y * tile.width + index);
        }
        if (projection.method == Projection::Method::kMaximum) {
          projection.Add(MaximumOf(samples, projection.skips_nan), total);
          continue;
        }
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          if (top + i < rows) projection.Add(samples[i], total);
        }
      }
    });
    Write(tile.output, batch.output_type, index, projection.Result(total));
  });
}

inline Choice Choose(const Projection& projection, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {"project", [projection](const PassBatch& batch, Workspace& workspace) {
            std::vector<int> heights;
            heights.reserve(batch.images.size());
            for (const PassImage& image : batch.images)
              heights.push_back(image.inputs.input.height);
            return BindRows(ProjectionKernel, batch, batch.settings.channels, workspace, projection,
                            workspace.Upload(heights));
          }};
}

}  // namespace sluice::cuda
