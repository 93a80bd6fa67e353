#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "common/base/half.h"
#include "common/base/host_device.h"
#include "sluice/image.h"

// Single samples of any type, by way of a double, which holds them all.
namespace sluice {

// Calls `visit` with a value of the C++ type of such samples, which are neither f16 nor bool.
template <class Visit>
SLUICE_HOST_DEVICE auto WithArithmeticType(SampleType type, const Visit& visit) {
  if (type == SampleType::kF32) return visit(float{});
  if (type == SampleType::kF64) return visit(double{});
  if (type == SampleType::kI32) return visit(std::int32_t{});
  if (type == SampleType::kU32) return visit(std::uint32_t{});
  if (type == SampleType::kI16) return visit(std::int16_t{});
  if (type == SampleType::kU16) return visit(std::uint16_t{});
  return visit(std::uint8_t{});
}

SLUICE_HOST_DEVICE inline double ReadAnySample(const std::byte* samples, SampleType type,
                                               std::size_t index) {
  if (type == SampleType::kF16)
    return FromHalf(reinterpret_cast<const std::uint16_t*>(samples)[index]);
  if (type == SampleType::kBool) return samples[index] != std::byte{0} ? 1 : 0;
  return WithArithmeticType(type, [&](auto zero) -> double {
    return reinterpret_cast<const decltype(zero)*>(samples)[index];
  });
}

// Rounds half to even, and a finite value saturates. NaN becomes zero in an integer.
SLUICE_HOST_DEVICE inline void WriteAnySample(std::byte* samples, SampleType type,
                                              std::size_t index, double value) {
  const double most = type == SampleType::kF16 ? kLargestHalf : std::numeric_limits<float>::max();
  if (type != SampleType::kF64 && std::isfinite(value) && std::fabs(value) > most)
    value = std::copysign(most, value);
  if (type == SampleType::kF16) {
    reinterpret_cast<std::uint16_t*>(samples)[index] = ToHalf(static_cast<float>(value));
    return;
  }
  if (type == SampleType::kBool) value = value > 0.5 ? 1 : 0;
  WithArithmeticType(type, [&](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    double held = value;
    if (Limits::is_integer) {
      held = std::isnan(value) ? 0 : std::rint(value);
      held = held < Limits::lowest() ? Limits::lowest()
                                     : (held > Limits::max() ? Limits::max() : held);
    }
    reinterpret_cast<decltype(zero)*>(samples)[index] = static_cast<decltype(zero)>(held);
  });
}

}  // namespace sluice
