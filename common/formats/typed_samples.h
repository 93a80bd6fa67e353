#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "common/base/samples.h"
#include "common/plan/any_sample.h"

// A C++ type for the samples of each type, for loops over a whole image.
namespace sluice {

// Clamps a finite number to the range of `Narrow`, where a cast would be undefined.
template <class Narrow, class Wide>
Narrow ClampTo(Wide value, Wide most = std::numeric_limits<Narrow>::max()) {
  return static_cast<Narrow>(std::isfinite(value) ? std::clamp(value, -most, most) : value);
}

inline float ToFloat(double value) { return ClampTo<float>(value); }

// An f16 sample. It computes as a float.
class HalfSample {
 public:
  static constexpr double kMost = 65504;

  HalfSample() = default;
  explicit HalfSample(double value) : bits_(ToHalf(ClampTo<float>(value, kMost))) {}
  // NOLINTNEXTLINE(google-explicit-constructor): it widens without loss, as a float does
  operator float() const { return FromHalf(bits_); }

 private:
  std::uint16_t bits_ = 0;
};

// As WithSampleType, for any type. A bool is a byte.
template <class Visit>
void WithAnySampleType(SampleType type, Visit visit) {
  if (type == SampleType::kF16) return visit(HalfSample{});
  WithArithmeticType(type, visit);
}

// Whether f32 cannot hold every sample of this type.
constexpr bool IsWide(SampleType type) {
  return type != SampleType::kF32 && SampleBytes(type) >= sizeof(float);
}

// What a plan makes of a number that it stores in a sample of this type.
inline double NearestSample(SampleType type, double value) {
  alignas(double) std::array<std::byte, sizeof(double)> sample{};
  WriteAnySample(sample.data(), type, 0, value);
  return ReadAnySample(sample.data(), type, 0);
}

}  // namespace sluice
