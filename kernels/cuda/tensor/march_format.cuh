#pragma once

#include "kernels/cuda/device/planes.cuh"
#include "kernels/cuda/tuning.h"

namespace sluice::cuda {

constexpr int kSlabRows = 16;

// Each channel of a ribbon has a warp.
constexpr int WarpsOfMarch(int channels) { return kMarchWarps / channels * channels; }
// In floats. The four more hold a row's head, and spread the rows over the banks.
constexpr int PitchOfSums(int warps, int ribbon) { return warps * ribbon + 4; }

// What a march's code knows of its images: their samples' type, a warp's columns, and, unless
// kKnownChannels is zero, their channels and that the output is of the same type. That knowledge
// spares a third of the instructions, so the usual format of each type has code of its own.
template <class T, int kKnownChannels, int kRibbonColumns>
struct MarchFormat {
  using Sample = T;
  static constexpr int kRibbon = kRibbonColumns;

  static bool Suits(const PassSettings& settings) {
    const SampleType type = sizeof(T) == 1 ? SampleType::kU8 : SampleType::kU16;
    return kKnownChannels == 0 ||
           (settings.channels == kKnownChannels && settings.output_type == type);
  }

  [[nodiscard]] __device__ int channels() const {
    return kKnownChannels != 0 ? kKnownChannels : batch.channels;
  }
  [[nodiscard]] __device__ int pixel_bytes() const { return channels() * sizeof(T); }
  [[nodiscard]] __device__ int warps() const {
    return kKnownChannels != 0 ? WarpsOfMarch(channels()) : static_cast<int>(blockDim.y);
  }
  [[nodiscard]] __device__ int sums_pitch() const { return PitchOfSums(warps(), kRibbon); }

  [[nodiscard]] __device__ int output_bytes() const {
    return kKnownChannels != 0 ? sizeof(T) : static_cast<int>(SampleBytes(batch.output_type));
  }

  template <class Body>
  __device__ __forceinline__ void WithOutputType(Body body) const {
    if constexpr (kKnownChannels != 0) {
      body(T{});
    } else {
      WithType(batch.output_type, body);
    }
  }

  const DeviceBatch& batch;
};

}  // namespace sluice::cuda
