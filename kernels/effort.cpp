#include "kernels/effort.h"

#include <algorithm>

namespace sluice {
namespace {

constexpr double kLeastForPass = 1e5;  // To set it up.
constexpr double kLeastCpuRowSamples = 64;
constexpr double kLeastGpuWidth = 128;
constexpr double kLeastGpuHeight = 32;

// `waste` gives the factor by which a pass with that output is slower than its size suggests.
double SumOverPasses(const SizedPlan& sized, double (*waste)(const Shape& output)) {
  double sum = 0;
  for (Value pass = 0; pass <= sized.plan().result(); ++pass) {
    sum += std::max(kLeastForPass, sized.CostOf(pass).multiply_adds * waste(sized.ShapeOf(pass)));
  }
  return sum;
}

}  // namespace

double CpuMultiplyAdds(const SizedPlan& sized) {
  return SumOverPasses(sized, [](const Shape& output) {
    return std::max(1.0, kLeastCpuRowSamples / output.width / output.channels);
  });
}

double GpuMultiplyAdds(const SizedPlan& sized) {
  return SumOverPasses(sized, [](const Shape& output) {
    return std::max(1.0, kLeastGpuWidth / output.width) *
           std::max(1.0, kLeastGpuHeight / output.height);
  });
}

}  // namespace sluice
