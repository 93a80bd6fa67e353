#pragma once

#include <bit>
#include <cstdint>

// IEEE half floats, by their bits. For host and device code.
namespace sluice {

constexpr float kLargestHalf = 65504;

constexpr float FromHalf(std::uint16_t half) {
  const std::uint32_t sign = (half & 0x8000U) << 16;
  const std::uint32_t shifted = (half & 0x7FFFU) << 13;
  if ((half & 0x7C00) == 0x7C00) return std::bit_cast<float>(sign | shifted | 0x7F800000);
  // The product moves the exponent's bias, for denormals too.
  const float magnitude = std::bit_cast<float>(shifted) * 0x1p112F;
  return sign != 0 ? -magnitude : magnitude;
}

// Rounds half to even. What is too large becomes an infinity.
constexpr std::uint16_t ToHalf(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFF;
  std::uint32_t half = 0;
  if (magnitude >= 0x47800000) {
    half = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;
  } else if (magnitude < 0x38800000) {
    // In a sum with a half, a float's last place is that of a denormal half.
    half = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FF;
  } else {
    half = (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  }
  return static_cast<std::uint16_t>(half | (bits >> 16 & 0x8000));
}

}  // namespace sluice
