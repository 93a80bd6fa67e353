#pragma once

#include "kernels/cuda/tensor/separable_ribbon.cuh"

// The kernel for a uniform chain of one term. A matrix across is 16 columns of outputs, and one
// down is 16 rows of their sums.
namespace sluice::cuda {

// From this reach, too many products are cut off against one sum unless each slab's start afresh.
constexpr int kLeastReachInParts = 24;

// Only the upper eight rows reach the first group, and only the lower eight the last.
template <bool kInParts, bool kRaisesLow, int kGroups>
__device__ __forceinline__ void AddDown(const SplitMatrix& rows, const uint4 (&band)[kGroups],
                                        float4 (&groups)[kGroups]) {
#pragma unroll
  for (int i = 0; i < kGroups; ++i) {
    const auto add = [&](uint4 sums, uint2 taps, float4 to) {
      if (i == 0) return MultiplyAdd(FirstHalf(sums), taps.x, to);
      if (i == kGroups - 1) return MultiplyAdd(SecondHalf(sums), taps.y, to);
      return MultiplyAdd(sums, taps, to);
    };
    float4 sums = add(rows.low, FirstHalf(band[i]), kInParts ? float4{} : groups[i]);
    if constexpr (kRaisesLow) sums = AddScaled(sums, 1 / kLowGain, {});
    sums = add(rows.high, FirstHalf(band[i]), add(rows.high, SecondHalf(band[i]), sums));
    groups[i] = kInParts ? AddScaled(sums, 1, groups[i]) : sums;
  }
}

template <class Halves, int kChannels, int kReach, int kSections, int kBlocks>
__global__ void __launch_bounds__(kWarp* kMarchWarps, kBlocks)
    OneTermKernel(const __grid_constant__ DeviceBatch batch, const __grid_constant__ March march,
                  const SeparableTables tables) {
  using Ribbon = SeparableRibbon<Halves, kChannels, kReach, kSections>;
  // Sums that were scaled down may be too faint for their low halves.
  constexpr bool kRaisesLow = Halves::kGainOfSums != 1;
  if (!HasTile(batch)) return;
  const MarchWarp<typename Ribbon::Format> warp(batch, march);
  Ribbon ribbon(warp);
  uint4 across[2 * MatricesAcross(1, kReach)];
  uint4 down[GroupsDown(kReach)];
  LoadFragments(tables.fragments, across);
  LoadFragments(tables.fragments + 2 * MatricesAcross(1, kReach) * kWarp, down);
  warp.template Run<Halves::kWeighted, 2 * kReach>([&](int /*slab*/, const std::byte* raw) {
    ribbon.AddSlab(raw, [&](int section, const auto& samples, auto& groups) {
      const SplitMatrix rows(SumAcross<Halves>(across, samples[0] + 2 * section),
                             SumAcross<Halves>(across, samples[1] + 2 * section),
                             kRaisesLow ? kLowGain : 1);
      AddDown<kRaisesLow || kReach >= kLeastReachInParts, kRaisesLow>(rows, down, groups);
    });
  });
}

}  // namespace sluice::cuda
