#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "common/base/half.h"
#include "sluice/image.h"

// What follows from a sample type.
namespace sluice {

constexpr bool IsUnsigned(SampleType type) {
  return type == SampleType::kU8 || type == SampleType::kU16;
}

constexpr bool IsFloat(SampleType type) {
  return type == SampleType::kF16 || type == SampleType::kF32 || type == SampleType::kF64;
}

// Whether the kernels compute with such samples. A plan converts any others first.
constexpr bool IsComputable(SampleType type) { return type <= SampleType::kF32; }

constexpr std::size_t PixelBytes(const Shape& shape) {
  return shape.channels * SampleBytes(shape.type);
}

// Calls `visit` with a value of the C++ type of such samples, which must be computable.
template <class Visit>
void WithSampleType(SampleType type, Visit visit) {
  if (type == SampleType::kU8) return visit(std::uint8_t{});
  if (type == SampleType::kU16) return visit(std::uint16_t{});
  if (type == SampleType::kI16) return visit(std::int16_t{});
  visit(float{});
}

// Of an integer type, to the nearest float.
constexpr std::pair<float, float> RangeOf(SampleType type) {
  if (type == SampleType::kI32) return {-0x1p31F, 0x1p31F};
  if (type == SampleType::kU32) return {0, 0x1p32F};
  if (type == SampleType::kBool) return {0, 1};
  if (type == SampleType::kI16) return {-32768, 32767};
  return {0, type == SampleType::kU8 ? 255 : 65535};
}

// Whether samples of this type can be exactly this value.
inline bool Holds(SampleType type, float value) {
  if (type == SampleType::kF16) return std::isnan(value) || FromHalf(ToHalf(value)) == value;
  const auto [least, most] = RangeOf(type);
  return IsFloat(type) || (value == std::round(value) && value >= least && value <= most);
}

}  // namespace sluice
