#pragma once

#include <limits>
#include <type_traits>

// Small sums that host and device code share.
namespace sluice {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// NOLINTNEXTLINE(misc-redundant-expression): std::isnan is not constexpr
constexpr bool IsNaN(float value) { return value != value; }
constexpr float Magnitude(float value) { return value < 0 ? -value : value; }

template <class T>
constexpr T DivideUp(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T RoundUp(T value, std::type_identity_t<T> multiple) {
  return DivideUp(value, multiple) * multiple;
}

}  // namespace sluice
