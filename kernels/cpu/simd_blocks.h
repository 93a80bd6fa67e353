#pragma once

#include <cstddef>

namespace sluice::cpu {

constexpr int kMostBlockChannels = 4;
constexpr int kLongestBlock = 16;

// Writes the mean of each `block` pixels in a row, for `count` results. `out` needs kSlack.
void AverageBlocks(const float* pixels, int channels, int block, std::size_t count, float* out);

}  // namespace sluice::cpu
