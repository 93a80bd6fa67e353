#pragma once

#include <cstddef>
#include <span>

#include "common/plan/tone.h"
#include "kernels/cuda/batch.h"

// Passes that work on single samples, as a list that another kernel applies to what it loads or
// stores. They are Tones, and the Pointwise passes that only scale.
namespace sluice::cuda {

struct ToneList {
  const Tone* tones = nullptr;  // For each pass, those of all channels.
  const float* curves = nullptr;
  int passes = 0;
  int channels = 1;

#ifdef __CUDACC__
  // To `count` samples of one channel.
  __device__ __forceinline__ void Apply(int channel, float* values, int count) const {
#pragma unroll 1
    for (int pass = 0; pass < passes; ++pass) {
      const Tone tone = tones[pass * channels + channel];
      tone.Apply(curves, values, count);
    }
  }
#endif
};

// How many of these passes, from the first, are such.
std::size_t CountTones(std::span<const PassBatch> passes);
// Whether one is a Tones. A chain without those has kernels of its own for what scales.
bool HasTones(std::span<const PassBatch> passes);

// There may be none.
ToneList UploadTones(std::span<const PassBatch> passes, Workspace& workspace);

// What they make of each u8 level, for one channel after another.
constexpr int kMostTabledChannels = 4;  // For a table that goes to shared memory.
constexpr std::size_t kByteTableBytes = sizeof(float) * kMostTabledChannels * kByteLevels;
const float* UploadByteTable(std::span<const PassBatch> passes, Workspace& workspace);

}  // namespace sluice::cuda
