#pragma once

#include <array>
#include <cstddef>
#include <utility>

// The shapes of the kernels, all chosen on an H100; architectures.h has what differs between cards.
// Estimated rather than measured: kTallestShortColumn, kLargestDirectRankOne, and the limits on
// fusion other than kLargestFusedDense.
namespace sluice::cuda {

struct RegisterTiling {
  int rows;    // Of sums in a thread.
  int warps;   // In a block.
  int rounds;  // Times that a block goes through the code, down its tile.
  int blocks;  // That an SM is to hold, which caps the registers.

  [[nodiscard]] constexpr int height() const { return rows * warps * rounds; }
};

// `register`: the widths that have unrolled code, the outputs in a thread's run, the blocks an SM
// is to hold, and the height from which a single column is faster with code of its own.
using UnrolledWidths = std::integer_sequence<int, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
                                             16, 17, 18, 19, 20, 21>;
constexpr int kRunOutputs = 32;
constexpr int RunBlocks(bool sums_in_parts) { return sums_in_parts ? 5 : 8; }
constexpr int kTallestShortColumn = 7;

// The squares that gain from the tensor memory accelerator.
using TmaSizes = std::integer_sequence<int, 7, 9, 11, 13, 15, 17, 19, 21>;

// The squares for which u8 is faster as bytes than as float planes.
using ByteSizes = std::integer_sequence<int, 3, 5, 7>;
using RgbByteSizes = std::integer_sequence<int, 3, 5, 7, 9, 11, 13>;
constexpr int kLargestUnrolledBytes = 7;
constexpr int kByteRunOutputs = 64;

constexpr RegisterTiling ByteTiling(int size) {
  if (size == 3) return {8, 4, 2, 5};
  if (size == 5) return {6, 4, 3, 8};
  return size == 7 ? RegisterTiling{4, 4, 4, 8} : RegisterTiling{8, 4, 2, 5};
}

// The squares of rank one that run in one launch.
using SeparableSizes =
    std::integer_sequence<int, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31, 33>;
constexpr RegisterTiling kSeparableTiling{4, 8, 1, 5};

// `auto` runs a kernel of rank one by its factors where both its sides are longer than this, unless
// the form for bytes is cheaper. linear/costs.cpp has the rest of its choice.
constexpr int kLargestDirectRankOne = 3;

// What is fused. Beyond these, the rim that a block computes in vain costs more than it saves.
constexpr int kLargestFusedDense = 5;
constexpr int kLargestFusedSeparable = 17;
constexpr int kFurthestFusedReach = 12;
constexpr int kMostFusedSteps = 4;

// `tensor` on integers: the most warps in a block. A block takes as long to start as for so
// many slabs, and an SM that runs out of blocks idles for as long as so many take.
constexpr int kMarchWarps = 4;
constexpr double kSlabsToStartMarch = 1.5;
constexpr double kBlocksToEndMarch = 2.5;
// For each output, in the time of one matrix product for 128 on the slowest tensor cores.
constexpr double kInstructionsForProduct = 8;

// How far the chains of rank one reach that have code: those of one term, and those of two.
using MarchReaches = std::integer_sequence<int, 8, 16, 32, 48>;
using TwoTermReaches = std::integer_sequence<int, 4, 12, 20>;

// Up to this, the usual format of each type has code of its own.
constexpr int kFurthestUsualReach = 32;

struct RibbonTiling {
  int sections;  // Of 16 columns, in a warp.
  int blocks;    // That an SM is to hold, which caps the registers.
};

constexpr RibbonTiling MarchTiling(int terms, int reach) {
  if (reach <= 8) return {4, 4};
  if (reach <= 16) return {4, 3};
  if (terms == 2) return {2, 3};
  return {reach <= 32 ? 2 : 1, 2};
}

// A transform's side, in units of the kernel's side rounded up to a power of two, and its cost for
// a cell.
struct FftSize {
  int units;
  double cost;
};
constexpr std::array<FftSize, 6> kFftSizes{
    {{2, 1}, {3, 1.35}, {4, 1}, {5, 1.25}, {6, 1.35}, {8, 1}}};
// Transformed at a time: 32 MiB, which stays in the L2 cache from one pass to the next.
constexpr std::size_t kFftGroupCells = std::size_t{4} << 20;
// The same for the slices of a volume.
constexpr std::size_t kVolumeFftGroupCells = std::size_t{32} << 20;

}  // namespace sluice::cuda
