#pragma once

#include <variant>

#include "common/operations/pointwise.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/device/rows.cuh"

namespace sluice::cuda {

template <class Function>
__global__ void PointwiseKernel(const __grid_constant__ DeviceBatch batch, const int channels,
                                const Function function, const bool absolute,
                                const bool epilogue_reads_second) {
  ForEachInRows(batch, [&](const Tile& tile, std::size_t index, int x, int /*y*/) {
    const float a = Read(tile.input, batch.input_type, index);
    const float b = Read(tile.second_input, batch.second_input_type, index);
    const float value = function(a, b);
    Write(tile.output, batch.output_type, index,
          batch.epilogue.Apply(absolute ? Magnitude(value) : value, epilogue_reads_second ? b : a,
                               x % channels));
  });
}

inline Choice Choose(const Pointwise& pointwise, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {"", [&pointwise](const PassBatch& batch, Workspace& workspace) {
            const int channels = batch.settings.channels;
            const auto bind = [&]<class Function>(const Function& function) {
              return BindRows(PointwiseKernel<Function>, batch, channels, workspace, channels,
                              function, pointwise.absolute, pointwise.epilogue_reads_second);
            };
            return std::visit(bind, pointwise.function);
          }};
}

}  // namespace sluice::cuda
