#pragma once

#include <bit>
#include <cstdint>

#include "common/base/arithmetic.h"
#include "sluice/image.h"

// What the operations that put samples in order share. For host and device code.
namespace sluice {

// Numbers that sort as the samples do, with as few bits as their type has. NaN is the last.
struct Keys {
  static constexpr unsigned kOfNaN = 0xffffffff;
  static constexpr unsigned kSign = 0x80000000;

  int bits;
  float least;

  [[nodiscard]] constexpr unsigned Of(float value) const {
    if (bits < 32) return static_cast<unsigned>(value - least);
    const auto raw = std::bit_cast<unsigned>(value);
    return IsNaN(value) ? kOfNaN : raw ^ (raw >= kSign ? 0xffffffff : kSign);
  }
  [[nodiscard]] constexpr float Value(unsigned key) const {
    if (bits < 32) return static_cast<float>(key) + least;
    return std::bit_cast<float>(key ^ (key >= kSign ? kSign : 0xffffffff));
  }
};

constexpr Keys KeysOf(SampleType type) {
  return {8 * static_cast<int>(SampleBytes(type)), type == SampleType::kI16 ? -32768.0F : 0};
}

// Which of a window's samples is the result.
struct Ranking {
  static constexpr double kMedian = -1;

  // Leaves NaNs out. Otherwise one in the window makes the result NaN.
  bool skips_nan = false;
  double percent = kMedian;  // Or from 0 to 100, as SciPy's percentile_filter has it.

  // How many of the `present` samples lie before the result. The two differ only for the median of
  // an even count, which is the mean of both.
  [[nodiscard]] constexpr int Lower(int present) const {
    return percent < 0 ? (present - 1) / 2 : Upper(present);
  }
  [[nodiscard]] constexpr int Upper(int present) const {
    if (percent < 0) return present / 2;
    const auto rank = static_cast<int>(present * percent / 100);
    return rank < present || present == 0 ? rank : present - 1;
  }
  // Whether the result is a number, in a window of `all` samples.
  [[nodiscard]] constexpr bool Gives(int present, int all) const {
    return present == all || (skips_nan && present > 0);
  }

  bool operator==(const Ranking&) const = default;
};

}  // namespace sluice
