#pragma once

#include <cstdint>
#include <vector>

#include "common/plan/plan.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/device/raw_rows.cuh"
#include "kernels/cuda/device/rows.cuh"

// A crop copies bytes, whatever they mean. The output is taken as one row of aligned 16-byte
// vectors, each of which a thread gathers from wherever it starts in the input.
namespace sluice::cuda {

// In bytes.
struct CroppedImage {
  std::size_t first;  // In the input.
  std::size_t input_row;
  std::size_t output_row;
  std::size_t total;
};

static __global__ void CropKernel(const __grid_constant__ DeviceBatch batch,
                                  const CroppedImage* __restrict__ images) {
  ForEachInRows(batch, [&](const Tile& tile, std::size_t vector, int /*x*/, int /*y*/) {
    const CroppedImage image = images[tile.image];
    std::size_t at = vector * sizeof(uint4);
    const std::size_t row = at / image.output_row;
    std::size_t column = at - row * image.output_row;
    const std::byte* from = tile.input + image.first + row * image.input_row;
    if (column + sizeof(uint4) <= image.output_row) {
      reinterpret_cast<uint4*>(tile.output)[vector] = ReadUnalignedVector(from + column);
      return;
    }
    for (const std::size_t end = min(at + sizeof(uint4), image.total); at < end; ++at) {
      tile.output[at] = from[column];
      if (++column < image.output_row) continue;
      column = 0;
      from += image.input_row;
    }
  });
}

inline Launch PrepareCrop(PassBatch batch, Workspace& workspace) {
  std::vector<CroppedImage> images;
  for (PassImage& image : batch.images) {
    const Shape& input = image.inputs.input;
    const Rect source = std::get<Crop>(image.pass->operation).Source(input);
    const std::size_t pixel = input.row_bytes() / input.width;
    const std::size_t row = source.width * pixel;
    images.push_back({source.y * input.row_bytes() + source.x * pixel, input.row_bytes(), row,
                      row * source.height});
    image.width = static_cast<int>(DivideUp(images.back().total, sizeof(uint4)));
    image.height = 1;
  }
  return BindRows(CropKernel, std::move(batch), 1, workspace, workspace.Upload(images));
}

inline Choice Choose(const Crop& /*crop*/, const PassBatch& /*batch*/, const Target& /*target*/) {
  return {"copy", PrepareCrop};
}

}  // namespace sluice::cuda
