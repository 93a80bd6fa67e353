#pragma once

#include "kernels/cuda/tensor/halves.cuh"
#include "kernels/cuda/tensor/march.cuh"
#include "kernels/cuda/tensor/separable_bands.h"

// What the kernels for rank one share. A banded matrix times some rows of samples gives their sums
// across, turned so that they are the left factor of the pass down. So they never leave the
// registers. That pass adds them to every row of outputs that they reach, and the top 16 of those
// are then complete. Taps and sums are each two halves, and the product of two low ones is left
// out.
namespace sluice::cuda {

// Where an image's sections begin among the fragments.
struct ImageSections {
  int across;
  int down;
};

struct SeparableTables {
  const uint4* fragments;
  const ImageSections* images;  // Null for a uniform chain, whose section across comes first.
};

template <int kCount>
__device__ __forceinline__ void LoadFragments(const uint4* first, uint4 (&fragments)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) fragments[i] = __ldg(first + i * kWarp + threadIdx.x);
}

// `band` has the high and then the low halves of each matrix, and `samples` two eights for each.
// The small products go first, as they would be cut off against the rest.
template <class Halves, int kCount>
__device__ __forceinline__ float4 SumAcross(const uint4 (&band)[kCount], const SplitPair* samples) {
  float4 sums{};
  const auto add = [&](int low_taps, unsigned SplitPair::* part) {
#pragma unroll
    for (int i = 0; i < kCount; i += 2) {
      sums = MultiplyAdd(band[i + low_taps], {samples[i].*part, samples[i + 1].*part}, sums);
    }
  };
  add(1, &SplitPair::high);
  if constexpr (Halves::kHasLow) add(0, &SplitPair::low);
  add(0, &SplitPair::high);
  return Halves::kGainOfSums == 1 ? sums : AddScaled(sums, Halves::kGainOfSums, {});
}

struct SplitMatrix {
  __device__ __forceinline__ SplitMatrix(float4 first, float4 second, float low_gain = 1) {
    const SplitPair parts[4] = {
        Split(first.x, first.y, low_gain), Split(first.z, first.w, low_gain),
        Split(second.x, second.y, low_gain), Split(second.z, second.w, low_gain)};
    high = {parts[0].high, parts[1].high, parts[2].high, parts[3].high};
    low = {parts[0].low, parts[1].low, parts[2].low, parts[3].low};
  }

  uint4 high;
  uint4 low;
};

// A warp's ribbon of kSections times 16 columns, and the rows of it that are begun.
template <class Halves, int kChannels, int kReach, int kSections>
class SeparableRibbon {
 public:
  using Format = MarchFormat<typename Halves::Sample, kChannels, 16 * kSections>;
  using Groups = float4[GroupsDown(kReach)];
  // For the upper and the lower eight rows of a slab, each eight columns of the window.
  using Samples = SplitPair[2][2 * kSections + kReach / 4];

  __device__ explicit SeparableRibbon(const MarchWarp<Format>& warp)
      : warp_(warp),
        source_{warp.batch.input_type == SampleType::kI16,
                (warp.channels() - 1 - warp.channel()) *
                    static_cast<int>(sizeof(typename Halves::Sample))},
        inputs_{warp.InputAt(LaneInGroup(), LaneGroup()),
                warp.InputAt(LaneInGroup(), LaneGroup() + 8)},
        outputs_{warp.SumAt(LaneGroup(), 2 * LaneInGroup()),
                 warp.SumAt(LaneGroup(), 2 * LaneInGroup() + 1)} {}

  // Calls `add(section, samples, groups)` for each section, and stores the rows that it completes.
  template <class Add>
  __device__ __forceinline__ void AddSlab(const std::byte* raw, Add add) {
    constexpr int kBegun = GroupsDown(kReach) - 2;
    Samples samples;
#pragma unroll
    for (int section = 0; section < kSections; ++section) {
#pragma unroll
      for (int i = 0; i < 4 + kReach / 2; ++i) {
        if (section > 0 && i < kReach / 2) continue;  // The section before has read it.
        const int eight = 2 * section + i / 2;
        const std::byte* first = raw + inputs_[i % 2] + 8 * eight * warp_.pixel_bytes();
        samples[i % 2][eight] = Halves::Read(first, first + 4 * warp_.pixel_bytes(), source_);
      }
      Groups groups = {};
#pragma unroll
      for (int i = 0; i < kBegun; ++i) groups[i] = begun_[section][i];
      add(section, samples, groups);
#pragma unroll
      for (int i = 0; i < kBegun; ++i) begun_[section][i] = groups[i + 2];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const int at = 8 * i * warp_.sums_pitch() + 16 * section * warp_.channels();
        outputs_[0][at] = groups[i].x;
        outputs_[1][at] = groups[i].y;
        outputs_[0][at + 8 * warp_.channels()] = groups[i].z;
        outputs_[1][at + 8 * warp_.channels()] = groups[i].w;
      }
    }
  }

 private:
  const MarchWarp<Format>& warp_;
  HalvesSource source_;
  int inputs_[2];
  float* outputs_[2];
  float4 begun_[kSections][GroupsDown(kReach) - 2] = {};
};

}  // namespace sluice::cuda
