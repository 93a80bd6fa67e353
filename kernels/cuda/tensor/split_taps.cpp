#include "kernels/cuda/tensor/split_taps.h"

#include <cuda_fp16.h>

#include <algorithm>
#include <cmath>

namespace sluice::cuda {
namespace {

constexpr int kUnitsTried = 8;

// The worst image is bright under the taps that were rounded one way, and black under the others.
bool RoundsWithin(std::span<const double> taps, double unit, double allowed) {
  double over = 0;
  double under = 0;
  for (const double tap : taps) {
    const double error = std::rint(tap / unit) * unit - tap;
    (error > 0 ? over : under) += std::abs(error);
    if (std::max(over, under) > allowed) return false;
  }
  return true;
}

}  // namespace

std::int8_t FixedTaps::Byte(std::size_t tap, int byte) const {
  int rest = multiples[tap];
  for (; byte > 0; --byte) rest = (rest - static_cast<std::int8_t>(rest)) / 256;
  return static_cast<std::int8_t>(rest);
}

std::optional<FixedTaps> ToFixed(std::span<const double> taps) {
  double largest = 0;
  double least = HUGE_VAL;
  double sum = 0;
  for (const double tap : taps) {
    largest = std::max(largest, std::abs(tap));
    if (tap != 0) least = std::min(least, std::abs(tap));
    sum += std::abs(tap);
  }
  if (sum == 0) return FixedTaps{1, 1, std::vector<int>(taps.size())};

  for (int bytes = 1, most = 127; bytes <= kMostTapBytes; ++bytes, most = 256 * most + 127) {
    // The first two are exact for taps that are whole numbers over a common divisor.
    std::vector<double> units{std::exp2(std::ceil(std::log2(largest / most))), least};
    for (int i = 0; i < kUnitsTried; ++i) units.push_back(largest / (most - i));
    for (const double unit : units) {
      if (largest / unit > most + 0.25) continue;
      if (!RoundsWithin(taps, unit, kErrorOfRoundedTaps * sum)) continue;
      FixedTaps fixed{bytes, unit};
      for (const double tap : taps)
        fixed.multiples.push_back(static_cast<int>(std::rint(tap / unit)));
      return fixed;
    }
  }
  return std::nullopt;
}

SplitTap SplitIntoHalves(double tap, double low_gain) {
  if (tap == 0) return {};
  const __half high = __float2half_rn(static_cast<float>(tap));
  const __half low = __float2half_rn(static_cast<float>((tap - __half2float(high)) * low_gain));
  return {__half_raw(high).x, __half_raw(low).x};
}

int ExponentForHalves(double magnitude) { return magnitude > 0 ? 14 - std::ilogb(magnitude) : 0; }

}  // namespace sluice::cuda
