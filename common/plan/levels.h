#pragma once

#include <optional>

#include "common/plan/image_change.h"

// Arithmetic on ValueChange::levels: what an operation makes of a flat image. A result is unset
// where an operand is, or where it is no line.
namespace sluice {

using Levels = std::optional<LinearMap>;

// A weight of zero leaves its term out.
constexpr Levels WeightedLevels(const Levels& a, double a_weight, const Levels& b = {},
                                double b_weight = 0) {
  LinearMap sum{0, 0};
  const auto add = [&](const Levels& term, double weight) {
    if (term) sum = {sum.scale + term->scale * weight, sum.offset + term->offset * weight};
    return term || weight == 0;
  };
  return add(a, a_weight) && add(b, b_weight) ? Levels(sum) : std::nullopt;
}

constexpr Levels ScaledLevels(const Levels& levels, double gain, double offset) {
  return WeightedLevels(levels, gain, LinearMap{0, offset}, 1);
}

constexpr Levels ProductOfLevels(const Levels& a, const Levels& b) {
  if (a && a->scale == 0) return WeightedLevels(b, a->offset);
  return b && b->scale == 0 ? WeightedLevels(a, b->offset) : std::nullopt;
}

constexpr Levels RatioOfLevels(const Levels& a, const Levels& b) {
  if (!a || !b || *b == LinearMap{0, 0}) return std::nullopt;
  if (b->scale == 0) return WeightedLevels(a, 1 / b->offset);
  const bool proportional = a->scale * b->offset == a->offset * b->scale;
  return proportional ? Levels({0, a->scale / b->scale}) : std::nullopt;
}

// Values that an operation works out, rather than copies.
constexpr ValueChange Computed(const Levels& levels) { return {levels, false}; }

}  // namespace sluice
