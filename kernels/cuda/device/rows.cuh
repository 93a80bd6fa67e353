#pragma once

#include <utility>

#include "kernels/cuda/device/samples.cuh"

// For kernels without a halo, in which a thread has one column of a few rows. A column is a pixel,
// a sample or a byte, as suits the kernel.
namespace sluice::cuda {

constexpr int kRowWarps = 8;
constexpr Extent kRowTile{kWarp * kRowWarps, 8};

// The batch as images of one channel, in which every pixel has become `columns` columns.
inline PassBatch AsColumns(PassBatch batch, int columns) {
  for (PassImage& image : batch.images) image.width *= columns;
  batch.settings.channels = 1;
  return batch;
}

// Binds such a kernel to a batch whose every output pixel is `columns` columns.
template <class... Parameters, class... Arguments>
Launch BindRows(void (*kernel)(DeviceBatch, Parameters...), PassBatch batch, int columns,
                Workspace& workspace, const Arguments&... arguments) {
  return Bind(kernel, dim3(kWarp, kRowWarps), workspace,
              UploadBatch(AsColumns(std::move(batch), columns), kRowTile, workspace), arguments...);
}

// Calls `body(tile, index, x, y)` for each of the thread's columns and rows. `index` counts columns
// from the start of the output.
template <class Body>
__device__ __forceinline__ void ForEachInRows(const DeviceBatch& batch, Body body) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kRowTile);
  const int x = tile.x + static_cast<int>(threadIdx.y * kWarp + threadIdx.x);
  if (x >= tile.width) return;
#pragma unroll 4
  for (int y = tile.y; y < tile.bottom; ++y) {
    body(tile, static_cast<std::size_t>(y) * tile.width + x, x, y);
  }
}

}  // namespace sluice::cuda
