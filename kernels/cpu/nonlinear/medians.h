#pragma once

#include "common/operations/median.h"
#include "kernels/cpu/tile_kernel.h"

// The three ways to a tile of medians. All give the same result.
namespace sluice::cpu {

// Calls `visit` with a zero of the type that keys have for these samples.
template <class Visit>
decltype(auto) WithKeyType(SampleType type, const Visit& visit) {
  if (type == SampleType::kU8) return visit(std::uint8_t{});
  return type == SampleType::kF32 ? visit(std::uint32_t{}) : visit(std::uint16_t{});
}

// By a sorting network. Its cost grows with the window's area, and with the bytes of a sample.
constexpr int kLongestNetworkSide = 17;
Tiling NetworkTiling(const Median& median, const Shape& output);
TileWriter MediansByNetwork(const Median& median, SampleType type);

// By histograms, for u8. Its cost hardly grows.
constexpr bool FitsHistograms(const Footprint& window) {
  return window.height <= 255 && window.width * window.height <= 65535;
}
Tiling HistogramTiling(const Median& median, const Shape& output);
void WriteMediansByHistograms(const Median& median, const Operands& images, const Rect& tile);

// By ranks, for any window and type. Its cost grows slowly with the window's side.
Tiling RankTiling(const Median& median, const Shape& output);
void WriteMediansByRanks(const Median& median, const Operands& images, const Rect& tile);

}  // namespace sluice::cpu
