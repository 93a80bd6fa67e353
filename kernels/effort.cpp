#include "kernels/effort.h"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

constexpr double kLeastForPass = 1e5;  // To set it up.
constexpr double kLeastCpuRowSamples = 64;
constexpr double kLeastCpuRows = 8;
constexpr double kForCpuTableByte = 50;  // A weight takes a sine.
constexpr double kLeastGpuWidth = 128;
constexpr double kLeastGpuHeight = 32;

template <class OfPass>
double SumOverPasses(const SizedPlan& sized, const OfPass& multiply_adds) {
  double sum = 0;
  for (Value pass = 0; pass <= sized.plan().result(); ++pass) {
    sum += std::max(kLeastForPass, multiply_adds(sized.plan().passes[pass], sized.CostOf(pass),
                                                 sized.OutputOf(pass)));
  }
  return sum;
}

}  // namespace

double CpuMultiplyAdds(const SizedPlan& sized) {
  return SumOverPasses(sized, [](const Pass& pass, const Cost& cost, Shape output) {
    if (IsNarrow(output) && pass.Window()) std::swap(output.width, output.height);
    const double waste = std::max(1.0, kLeastCpuRowSamples / output.width / output.channels) *
                         std::max(1.0, kLeastCpuRows / output.height);
    return cost.multiply_adds * waste + kForCpuTableByte * static_cast<double>(cost.table_bytes);
  });
}

double GpuMultiplyAdds(const SizedPlan& sized) {
  return SumOverPasses(sized, [](const Pass& /*pass*/, const Cost& cost, const Shape& output) {
    return cost.multiply_adds * (std::max(1.0, kLeastGpuWidth / output.width) *
                                 std::max(1.0, kLeastGpuHeight / output.height));
  });
}

}  // namespace sluice
