#pragma once

#include <cmath>

#include "common/base/arithmetic.h"
#include "common/base/host_device.h"

// Functions of one sample. All leave a NaN as it is.
namespace sluice {

// For `x` of at least zero. On a GPU it is three instructions, and within 1e-6 of a result up to 1.
SLUICE_HOST_DEVICE inline float Power(float x, float exponent) {
#ifdef __CUDA_ARCH__
  return __powf(x, exponent);
#else
  return std::pow(x, exponent);
#endif
}

// A colour profile's curve, as it lies in a table: its values from 0 to 1, and then a formula for
// the brighter ones that floats can hold. Negative values mirror the positive ones.
struct Curve {
  static constexpr int kIntervals = 255 * 16;  // So each u8 level has an entry.
  // The formula is gain * (slope * x + start)^exponent + offset. Most curves are that from their
  // toe's end on, and a line before. For others the toe's end is negative.
  enum Formula {
    kGain = kIntervals + 1,
    kSlope,
    kStart,
    kExponent,
    kOffset,
    kToeEnd,
    kToeSlope,
    kFloats
  };

  // A curve from linear light is steep near black, so its entries are spaced by the square root.
  SLUICE_HOST_DEVICE static float At(const float* table, bool from_linear, float value) {
    const float x = std::fabs(value);
#ifdef __CUDA_ARCH__
    const bool by_formula =
        table[kToeEnd] >= 0;  // A warp's scattered loads cost more than a power.
#else
    const bool by_formula = false;
#endif
    if (by_formula || !(x <= 1)) {
      const float power = Power(table[kSlope] * x + table[kStart], table[kExponent]);
      return std::copysign(
          x < table[kToeEnd] ? x * table[kToeSlope] : table[kGain] * power + table[kOffset], value);
    }
    const float place = (from_linear ? std::sqrt(x) : x) * kIntervals;
    const int below = static_cast<int>(place);  // At 1, the entry after it gets no weight.
    const float part = place - static_cast<float>(below);
    return std::copysign(table[below] + part * (table[below + 1] - table[below]), value);
  }
};

constexpr int kByteLevels = 256;

// What becomes of one channel.
struct Tone {
  enum class Kind {
    kNone,
    kLine,       // x * a + b
    kPower,      // a * (x / a)^b, with the sign of x
    kClamp,      // From a to b.
    kThreshold,  // b where x > a, else zero
    kToLinear,   // a * curve(x / a)
    kFromLinear
  };

  Kind kind = Kind::kNone;
  float a = 0;
  float b = 0;
  int curve = 0;  // Where it begins in `curves`.

  // Several values at once, so that the kind is tested once.
  SLUICE_HOST_DEVICE void Apply(const float* curves, float* values, int count, int step = 1) const {
    const auto each = [&](const auto& function) {
      for (int i = 0; i < count; ++i) values[i * step] = function(values[i * step]);
    };
    if (kind == Kind::kLine) {
      each([&](float x) { return x * a + b; });
    } else if (kind == Kind::kClamp) {
      each([&](float x) { return x < a ? a : (x > b ? b : x); });
    } else if (kind == Kind::kThreshold) {
      each([&](float x) { return x > a ? b : (IsNaN(x) ? x : 0); });
    } else if (kind == Kind::kPower) {
      const float share = 1 / a;
      each([&](float x) { return std::copysign(a * Power(std::fabs(x) * share, b), x); });
    } else if (kind != Kind::kNone) {
      const float share = 1 / a;
      each([&](float x) {
        return a * Curve::At(curves + curve, kind == Kind::kFromLinear, x * share);
      });
    }
  }

  bool operator==(const Tone&) const = default;
};

}  // namespace sluice
