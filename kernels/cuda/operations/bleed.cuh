#pragma once

#include "common/operations/bleed.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/device/rows.cuh"

namespace sluice::cuda {

// A thread has whole pixels, of `channels` each.
static __global__ void BleedKernel(const __grid_constant__ DeviceBatch batch, const int channels,
                                   const Bleed bleed) {
  WithType(batch.input_type, [&](auto sample) {
    using T = decltype(sample);
    ForEachInRows(batch, [&](const Tile& tile, std::size_t index, int x, int y) {
      const bool down = bleed.axis == Axis::kY;
      const auto pixel = [&](const std::byte* image, int place) {
        const std::size_t row = down ? place : y;
        return reinterpret_cast<const T*>(image) +
               (row * tile.width + (down ? x : place)) * channels;
      };
      const int own_place = down ? y : x;
      const T* own = pixel(tile.second_input, own_place);
      T* out = reinterpret_cast<T*>(tile.output) + index * channels;
      if (own[channels - 1] != 0) {
        for (int c = 0; c < channels; ++c) out[c] = own[c];
        return;
      }
      const Bleed::Source nearest = bleed.Nearest(
          own_place, down ? tile.height : tile.width,
          [&](int place) { return pixel(tile.input, place)[channels - 1]; },
          [&](int place) { return pixel(tile.second_input, place)[channels - 1]; });
      for (int c = 0; c < channels - 1; ++c) {
        out[c] = nearest.place == kOutside ? 0 : pixel(tile.input, nearest.place)[c];
      }
      out[channels - 1] = static_cast<T>(nearest.alpha);
    });
  });
}

inline Choice Choose(const Bleed& bleed, const PassBatch& /*batch*/, const Target& /*target*/) {
  return {"", [bleed](const PassBatch& batch, Workspace& workspace) {
            return BindRows(BleedKernel, batch, 1, workspace, batch.settings.channels, bleed);
          }};
}

}  // namespace sluice::cuda
