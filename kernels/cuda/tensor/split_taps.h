#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// Taps in the few bits that the tensor cores multiply. Nothing here calls the GPU.
namespace sluice::cuda {

constexpr int kMostTapBytes = 3;
// Of the promised 1e-5, what rounding the taps may take. Converting the sum takes far less.
constexpr double kErrorOfRoundedTaps = 0.9e-5;

// Taps as whole multiples of a unit, each the sum of `bytes` signed bytes in base 256.
struct FixedTaps {
  int bytes = 0;
  double unit = 0;
  std::vector<int> multiples;

  [[nodiscard]] std::int8_t Byte(std::size_t tap, int byte) const;
};

// With the fewest bytes that keep the promised error for any image without negative samples.
std::optional<FixedTaps> ToFixed(std::span<const double> taps);

// The bits of two halves whose sum is a tap.
struct SplitTap {
  std::uint16_t high = 0;
  std::uint16_t low = 0;
};

// The low half comes out times `low_gain`.
SplitTap SplitIntoHalves(double tap, double low_gain = 1);

// The exponent that takes `magnitude` to between 2^14 and 2^15, near the top of a half's range.
int ExponentForHalves(double magnitude);

constexpr unsigned PairOf(std::uint16_t first, std::uint16_t second) {
  return first | static_cast<unsigned>(second) << 16;
}

}  // namespace sluice::cuda
