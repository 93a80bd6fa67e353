#pragma once

#include "common/operations/convert.h"
#include "common/plan/any_sample.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/device/rows.cuh"

namespace sluice::cuda {

static __global__ void ConvertKernel(const __grid_constant__ DeviceBatch batch,
                                     const Convert convert) {
  ForEachInRows(batch, [&](const Tile& tile, std::size_t index, int /*x*/, int /*y*/) {
    WriteAnySample(tile.output, batch.output_type, index,
                   convert(ReadAnySample(tile.input, batch.input_type, index)));
  });
}

inline Choice Choose(const Convert& convert, const PassBatch& /*batch*/, const Target& /*target*/) {
  return {"", [convert](const PassBatch& batch, Workspace& workspace) {
            return BindRows(ConvertKernel, batch, batch.settings.channels, workspace, convert);
          }};
}

}  // namespace sluice::cuda
