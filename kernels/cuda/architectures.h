#pragma once

#include <array>
#include <cstddef>
#include <ranges>

// What the choice of a kernel knows of each architecture. The H100's row is measured. The others
// are worked out from the published rates of the card that each names.
namespace sluice::cuda {

struct Architecture {
  int sm;
  std::size_t shared_bytes;  // The most that a block can have.
  // How many times as many cycles a multiprocessor takes as an H100's does.
  double memory;
  double floats;
  double tensor_halves;
  double tensor_bytes;
};

constexpr std::array<Architecture, 7> kArchitectures{{
    {75, 64 << 10, 2.4, 2, 0, 0},        // T4
    {80, 163 << 10, 1.1, 2, 1.2, 1.2},   // A100
    {86, 99 << 10, 1.7, 1, 4.9, 2.4},    // RTX 3090
    {89, 99 << 10, 3.7, 1, 4.9, 2.4},    // RTX 4090
    {90, 227 << 10, 1, 1, 1, 1},         // H100
    {100, 227 << 10, 0.5, 1, 1.2, 1.2},  // B200
    {120, 99 << 10, 2.6, 1, 4.9, 2.4},   // RTX 5090
}};

// The latest that is not later.
constexpr const Architecture& ArchitectureOf(int sm) {
  for (const Architecture& row : std::views::reverse(kArchitectures)) {
    if (row.sm <= sm) return row;
  }
  return kArchitectures.front();
}

}  // namespace sluice::cuda
