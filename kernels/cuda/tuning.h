#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>
#include <utility>

// Every choice that rests on a measurement. All were made on an H100; docs/kernels.md has the
// times.
namespace sluice::cuda {

struct RegisterTiling {
  int rows;      // Of sums in a thread.
  int warps;     // In a block.
  int rounds;    // Times that a block goes through the code, down its tile.
  int blocks;    // That an SM is to hold, which caps the registers.
  int band = 0;  // Rows of taps that are unrolled together. Zero: all.

  [[nodiscard]] constexpr int height() const { return rows * warps * rounds; }
};

// Centred squares of these sizes have unrolled code.
using UnrolledSizes = std::integer_sequence<int, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 13, 15, 17, 19, 21>;

constexpr RegisterTiling UnrolledTiling(int /*size*/) { return {4, 4, 2, 8}; }

// Up to these sizes, u8 is faster as bytes than as float planes.
using ByteSizes = std::integer_sequence<int, 3, 5, 7>;
using RgbByteSizes = std::integer_sequence<int, 3, 5, 7, 9, 11>;

constexpr RegisterTiling ByteTiling(int size) {
  return size <= 7 ? RegisterTiling{8, 4, 2, 5} : RegisterTiling{4, 4, 4, 5};
}

// What `auto` chooses by.
constexpr int kLargestDirectRankOne = 3;
constexpr int kLargestDirectRankOneBytes = 7;
constexpr int kLeastRunningSumTaps = 128;  // Width plus height.
constexpr std::size_t kLeastFftTaps = 30 * 30;
constexpr double kLeastFftProducts = 4e9;  // For each set of taps; below, launches cost more.

// What is fused. Beyond these, the rim that a block computes in vain costs more than it saves.
constexpr int kLargestFusedDense = 7;
constexpr int kLargestFusedSeparable = 17;
constexpr int kFurthestFusedReach = 12;
constexpr int kMostFusedSteps = 4;

// A transform's side, in units of the kernel's side rounded up to a power of two, and its cost for
// a cell.
struct FftSize {
  int units;
  double cost;
};
constexpr std::array<FftSize, 6> kFftSizes{
    {{2, 1}, {3, 1.15}, {4, 1}, {5, 1.15}, {6, 1.15}, {8, 1}}};
inline std::size_t FftGroupCells() {
  return std::size_t(getenv("G") ? atoi(getenv("G")) : 4) << 20;
}

}  // namespace sluice::cuda
