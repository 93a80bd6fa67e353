#pragma once

#include <cmath>
#include <limits>
#include <variant>

#include "common/base/arithmetic.h"
#include "common/base/host_device.h"
#include "common/plan/levels.h"

// The functions of a Pointwise operation. Each takes a sample of the input, `a`, and the one at the
// same place in the second input, `b`; and likewise their Levels. Inside a plan, a missing sample
// is NaN.
namespace sluice::point {

// A weight of zero leaves its term out, even if that is NaN.
struct WeightedSum {
  float a_weight = 1;
  float b_weight = 0;

  constexpr float operator()(float a, float b) const {
    return (a_weight == 0 ? 0 : a * a_weight) + (b_weight == 0 ? 0 : b * b_weight);
  }
  Levels operator()(const Levels& a, const Levels& b) const {
    return WeightedLevels(a, a_weight, b, b_weight);
  }
  bool operator==(const WeightedSum&) const = default;
};

struct Hypotenuse {
  SLUICE_HOST_DEVICE float operator()(float a, float b) const { return sqrtf(a * a + b * b); }
  Levels operator()(const Levels& /*a*/, const Levels& /*b*/) const { return std::nullopt; }
  bool operator==(const Hypotenuse&) const = default;
};

struct Product {
  constexpr float operator()(float a, float b) const { return a * b; }
  Levels operator()(const Levels& a, const Levels& b) const { return ProductOfLevels(a, b); }
  bool operator==(const Product&) const = default;
};

// What Richardson-Lucy makes of a correlation's sum, a. A transform may leave that a little below
// zero, which counts as zero.
struct Correction {
  enum class Kind {
    kNone,
    kRatio,    // The sample b over its prediction, or zero where either is not above zero.
    kMean,     // The sum over its weight b, or one where that is next to none.
    kProduct,  // The sum times the estimate b.
  };

  Kind kind = Kind::kNone;
  bool skips_missing = false;  // A ratio that would be missing is zero.
  float least_weight = 0;

  constexpr float operator()(float a, float b) const {
    if (kind == Kind::kNone) return a;
    const float sum = a < 0 ? 0 : a;
    if (kind == Kind::kProduct) return sum * b;
    if (kind == Kind::kMean) return b > least_weight && !IsNaN(sum / b) ? sum / b : 1;
    const float ratio = sum == 0 && !IsNaN(b) ? 0 : (b < 0 ? 0 : b) / sum;
    return skips_missing && IsNaN(ratio) ? 0 : ratio;
  }
  Levels operator()(const Levels& a, const Levels& b) const {
    if (kind == Kind::kNone) return a;
    if (kind == Kind::kProduct) return ProductOfLevels(a, b);
    return kind == Kind::kMean ? RatioOfLevels(a, b) : RatioOfLevels(b, a);
  }
  bool operator==(const Correction&) const = default;
};

// Sharpens b, of which a is the blur, where the two differ by `threshold` or more.
struct UnsharpMask {
  float amount = 1;
  float threshold = 0;

  constexpr float operator()(float a, float b) const {
    return Magnitude(b - a) < threshold ? b : b + amount * (b - a);
  }
  Levels operator()(const Levels& /*a*/, const Levels& b) const { return b; }
  bool operator==(const UnsharpMask&) const = default;
};

// GDAL's rule, in its float arithmetic: within about four units in the last place. Near the largest
// float the sum overflows, so that a value which a file names with few digits matches too.
constexpr bool IsNodata(float value, float nodata) {
  constexpr float kEpsilon = std::numeric_limits<float>::epsilon();
  return value == nodata || Magnitude(value - nodata) < kEpsilon * Magnitude(value + nodata) * 2;
}

// A float beside `nodata` that is not taken for it.
constexpr float BesideNodata(float nodata) {
  return nodata == 0 ? std::numeric_limits<float>::min() : nodata * (1 - 0x1p-20F);
}

struct MarkMissing {
  float nodata = 0;

  constexpr float operator()(float a, float /*b*/) const { return IsNodata(a, nodata) ? kNaN : a; }
  Levels operator()(const Levels& a, const Levels& /*b*/) const { return a; }
  bool operator==(const MarkMissing&) const = default;
};

struct FillMissing {
  float value = 0;

  constexpr float operator()(float a, float /*b*/) const { return IsNaN(a) ? value : a; }
  Levels operator()(const Levels& a, const Levels& /*b*/) const { return a; }
  bool operator==(const FillMissing&) const = default;
};

// One where a is present, else zero.
struct Presence {
  constexpr float operator()(float a, float /*b*/) const { return IsNaN(a) ? 0 : 1; }
  Levels operator()(const Levels& /*a*/, const Levels& /*b*/) const { return LinearMap{0, 1}; }
  bool operator==(const Presence&) const = default;
};

// Divides a sum, a, by the weight of the samples in it, b. With too little weight it is missing.
struct Renormalize {
  float gain = 1;
  float least_weight = 0;

  constexpr float operator()(float a, float b) const {
    return b > least_weight ? a / b * gain : kNaN;
  }
  Levels operator()(const Levels& a, const Levels& b) const {
    return WeightedLevels(RatioOfLevels(a, b), gain);
  }
  bool operator==(const Renormalize&) const = default;
};

// Makes a missing where b is.
struct KeepMissing {
  constexpr float operator()(float a, float b) const { return IsNaN(b) ? b : a; }
  Levels operator()(const Levels& a, const Levels& /*b*/) const { return a; }
  bool operator==(const KeepMissing&) const = default;
};

// Writes `nodata` for a missing sample, and moves a present one off that value. In floats, a sample
// that was missing in the original image, b, is stored as it was there.
struct StoreMissing {
  float nodata = 0;
  bool integer = false;
  float least = 0;  // The output is held between these two.
  float most = 0;
  float step = 0;  // To the next value that the output's type tells apart. Zero for f32 and f64.

  constexpr float operator()(float a, float b) const {
    if (IsNaN(a)) return !integer && (IsNaN(b) || IsNodata(b, nodata)) ? b : nodata;
    if (step == 0) return IsNodata(a, nodata) ? BesideNodata(nodata) : a;
    const float held = a < least ? least : (a > most ? most : a);
    if (Magnitude(held - nodata) > step / 2) return a;
    return nodata + step > most || (held < nodata && nodata - step >= least) ? nodata - step
                                                                             : nodata + step;
  }
  Levels operator()(const Levels& a, const Levels& /*b*/) const { return a; }
  bool operator==(const StoreMissing&) const = default;
};

using Function =
    std::variant<WeightedSum, Hypotenuse, Product, Correction, UnsharpMask, MarkMissing,
                 FillMissing, Presence, Renormalize, KeepMissing, StoreMissing>;

}  // namespace sluice::point
