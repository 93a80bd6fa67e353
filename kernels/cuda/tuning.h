#pragma once

#include <utility>

// Every choice that rests on a measurement. All were made on an H100.
namespace sluice::cuda {

struct RegisterTiling {
  int rows;    // Of sums in a thread.
  int warps;   // In a block.
  int rounds;  // Times that a block goes through the code, down its tile.
  int blocks;  // That an SM is to hold, which caps the registers.

  [[nodiscard]] constexpr int height() const { return rows * warps * rounds; }
};

using UnrolledSizes = std::integer_sequence<int, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 13, 15, 17, 19, 21>;

constexpr RegisterTiling UnrolledTiling(int /*size*/) { return {4, 4, 2, 8}; }

}  // namespace sluice::cuda
