#include "common/plan/colour_transform.h"

#include <algorithm>
#include <cmath>

namespace sluice {
namespace {

// A function that falls anywhere is taken as flat there, so that it has an inverse.
std::vector<double> SampleRising(const TransferFunction& function) {
  std::vector<double> values;
  double most = 0;
  for (int i = 0; i <= Curve::kIntervals; ++i) {
    most = std::clamp(std::fmax(most, function.linear(1.0 * i / Curve::kIntervals)), 0.0, 1.0);
    values.push_back(most);
  }
  return values;
}

struct Toe {
  double end = -1;
  double slope = 1;
};

// The line that a curve begins with, if the rest of it is its formula.
Toe ToeOf(const TransferFunction& function, const std::vector<double>& light) {
  constexpr double kRoundingError = 2e-7;
  const auto at = [](double i) { return i / Curve::kIntervals; };
  const auto formula = [&](int i) {
    return std::pow(function.slope * at(i) + 1 - function.slope, function.exponent);
  };
  int last = Curve::kIntervals;
  while (last >= 0 && std::abs(formula(last) - light[last]) < kRoundingError) --last;
  if (last < 0) return {0};
  const Toe toe{at(last + 0.5), light[last] / at(std::max(last, 1))};
  for (int i = 0; i <= last; ++i) {
    if (toe.slope == 0 || std::abs(toe.slope * at(i) - light[i]) > kRoundingError) return {};
  }
  return toe;
}

// The inverse is of the samples, so a value that goes to linear light and back is what it was.
void AppendCurve(const TransferFunction& function, bool from_linear, std::vector<float>& table) {
  const auto append = [&](const auto& values) {
    for (const double value : values) table.push_back(static_cast<float>(value));
  };
  const std::vector<double> light = SampleRising(function);
  const double slope = function.slope;
  const Toe toe = ToeOf(function, light);
  if (!from_linear) {
    append(light);
    return append(std::array{1.0, slope, 1 - slope, function.exponent, 0.0, toe.end, toe.slope});
  }
  for (int i = 0, below = 0; i <= Curve::kIntervals; ++i) {
    const double wanted = std::pow(1.0 * i / Curve::kIntervals, 2);
    while (below + 1 < Curve::kIntervals && light[below + 1] < wanted) ++below;
    const double rise = light[below + 1] - light[below];
    const double part = rise > 0 ? std::clamp((wanted - light[below]) / rise, 0.0, 1.0) : 0;
    table.push_back(static_cast<float>((below + part) / Curve::kIntervals));
  }
  append(std::array{1 / slope, 1.0, 0.0, 1 / function.exponent, 1 - 1 / slope, toe.end * toe.slope,
                    1 / toe.slope});
}

}  // namespace

TransferFunction TransferFunction::Srgb() {
  return {[](double x) { return x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4); },
          2.4, 1 / 1.055};
}

std::shared_ptr<const SharedTable> ColourTransform::CurvesOf(const Functions& source,
                                                             const Functions& target) {
  std::vector<float> table;
  for (const Functions* space : {&source, &target}) {
    for (const bool from_linear : {false, true}) {
      for (const TransferFunction& function : *space) AppendCurve(function, from_linear, table);
    }
  }
  return std::make_shared<const SharedTable>(std::move(table));
}

const std::shared_ptr<const ColourTransform>& ColourTransform::Srgb() {
  static const auto transform = [] {
    Functions srgb;
    srgb.fill(TransferFunction::Srgb());
    return std::make_shared<const ColourTransform>(CurvesOf(srgb, srgb));
  }();
  return transform;
}

}  // namespace sluice
