#pragma once

#include "kernels/cuda/tensor/separable_ribbon.cuh"

// The kernel for a chain of two terms, or one whose weights differ near the image's edges. A matrix
// across is eight columns of outputs of both terms, and one down is eight rows of the sums of both,
// so that less of each is zeros.
namespace sluice::cuda {

// A lane's part of half a section: the weights of eight columns, and of eight rows.
template <int kReach>
struct EightsWeights {
  static constexpr int kAcross = 2 * MatricesAcross(2, kReach);
  static constexpr int kDown = GroupsDown(kReach) - 1;

  uint4 across[kAcross];
  uint4 down[kDown];
};

// Adds a section's 16 rows. `weights` has those of its first and its second eight each way.
template <class Halves, int kReach, int kEights>
__device__ __forceinline__ void AddTerms(const EightsWeights<kReach>* const (&weights)[2],
                                         const SplitPair (&samples)[2][kEights], int section,
                                         unsigned zero, float4 (&groups)[GroupsDown(kReach)]) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const float4 left = SumAcross<Halves>(weights[0]->across, samples[half] + 2 * section);
    // A product takes two neighbouring registers, which the right eight columns pair otherwise.
    // Left to make its own copies, the compiler makes four times as many.
    SplitPair copies[EightsWeights<kReach>::kAcross];
    for (int i = 0; i < EightsWeights<kReach>::kAcross; ++i) {
      const SplitPair& pair = samples[half][2 * section + 1 + i];
      copies[i] = {pair.high | zero, pair.low | zero};
    }
    const float4 right = SumAcross<Halves>(weights[1]->across, copies);
    const SplitMatrix rows({left.x, left.y, right.x, right.y}, {left.z, left.w, right.z, right.w});
#pragma unroll
    for (int i = 0; i < EightsWeights<kReach>::kDown; ++i) {
      const uint4 taps = weights[half]->down[i];
      float4& sums = groups[half + i];
      sums = MultiplyAdd(rows.high, SecondHalf(taps), MultiplyAdd(rows.low, FirstHalf(taps), sums));
      sums = MultiplyAdd(rows.high, FirstHalf(taps), sums);
    }
  }
}

template <class Halves, int kChannels, int kReach, int kSections, int kBlocks>
__global__ void __launch_bounds__(kWarp* kMarchWarps, kBlocks)
    TwoTermsKernel(const __grid_constant__ DeviceBatch batch, const __grid_constant__ March march,
                   const SeparableTables tables) {
  using Ribbon = SeparableRibbon<Halves, kChannels, kReach, kSections>;
  using Weights = EightsWeights<kReach>;
  if (!HasTile(batch)) return;
  const MarchWarp<typename Ribbon::Format> warp(batch, march);
  const Tile& tile = warp.tile();
  Ribbon ribbon(warp);

  const bool uniform = tables.images == nullptr;
  const ImageSections firsts =
      uniform ? ImageSections{0, 2 * Weights::kAcross * kWarp} : tables.images[tile.image];
  const auto load = [&](int across, int down, int half, Weights& to) {
    LoadFragments(tables.fragments + firsts.across + (2 * across + half) * Weights::kAcross * kWarp,
                  to.across);
    LoadFragments(tables.fragments + firsts.down + (2 * down + half) * Weights::kDown * kWarp,
                  to.down);
  };
  const auto section_across = [&](int i) {
    return SectionOf(min(warp.x() + 16 * i, tile.width - 1) / 16, tile.width);
  };
  const bool has_middle = !uniform && HasMiddle(tile.width) && HasMiddle(tile.height) &&
                          section_across(0) == kMiddleSection &&
                          section_across(kSections - 1) == kMiddleSection;
  const int middle = has_middle ? kMiddleSection : 0;
  const unsigned zero = blockIdx.x;
  Weights usual;
  load(middle, middle, 0, usual);

  warp.template Run<false, 2 * kReach>([&](int slab, const std::byte* raw) {
    const int section_down = SectionOf(tile.y / kSlabRows + slab, tile.height);
    if (uniform || (has_middle && section_down == kMiddleSection)) {
      ribbon.AddSlab(raw, [&](int section, const auto& samples, auto& groups) {
        AddTerms<Halves, kReach>({&usual, &usual}, samples, section, zero, groups);
      });
      return;
    }
    // Near an edge, the weights are read as they are needed.
    ribbon.AddSlab(raw, [&](int section, const auto& samples, auto& groups) {
      Weights second;
      load(section_across(section), section_down, 0, usual);
      load(section_across(section), section_down, 1, second);
      AddTerms<Halves, kReach>({&usual, &second}, samples, section, zero, groups);
    });
    load(middle, middle, 0, usual);
  });
}

}  // namespace sluice::cuda
