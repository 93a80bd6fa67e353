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

// The inverse is of the samples, so a value that goes to linear light and back is what it was.
void AppendCurve(const TransferFunction& function, bool from_linear, std::vector<float>& table) {
  const auto append = [&](const auto& values) {
    for (const double value : values) table.push_back(static_cast<float>(value));
  };
  const std::vector<double> light = SampleRising(function);
  const double slope = function.slope;
  if (!from_linear) {
    append(light);
    return append(std::array{1.0, slope, 1 - slope, function.exponent, 0.0});
  }
  for (int i = 0, below = 0; i <= Curve::kIntervals; ++i) {
    const double wanted = std::pow(1.0 * i / Curve::kIntervals, 2);
    while (below + 1 < Curve::kIntervals && light[below + 1] < wanted) ++below;
    const double rise = light[below + 1] - light[below];
    const double part = rise > 0 ? std::clamp((wanted - light[below]) / rise, 0.0, 1.0) : 0;
    table.push_back(static_cast<float>((below + part) / Curve::kIntervals));
  }
  append(std::array{1 / slope, 1.0, 0.0, 1 / function.exponent, 1 - 1 / slope});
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
