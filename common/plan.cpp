#include "common/plan.h"

#include <algorithm>
#include <tuple>

namespace sluice {
namespace {

auto Geometry(const Kernel& kernel) {
  return std::tuple(kernel.width(), kernel.height(), kernel.anchor_x(), kernel.anchor_y(),
                    kernel.separable());
}

bool Alike(const Pass& first, const Pass& second) {
  if (first.step != second.step || first.operation.index() != second.operation.index())
    return false;
  if (const auto* resolve = std::get_if<AlphaResolve>(&first.operation)) {
    return *resolve == std::get<AlphaResolve>(second.operation);
  }
  const auto& one = std::get<Correlation>(first.operation);
  const auto& other = std::get<Correlation>(second.operation);
  return one.sampling == other.sampling && one.finish == other.finish &&
         Geometry(*one.kernel) == Geometry(*other.kernel);
}

}  // namespace

bool Plan::BatchesWith(const Plan& other) const {
  return this == &other || (kind == other.kind && implementation == other.implementation &&
                            std::ranges::equal(passes, other.passes, Alike));
}

}  // namespace sluice
