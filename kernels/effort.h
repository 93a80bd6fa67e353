#pragma once

#include <cstdint>

#include "common/plan/sized_plan.h"

// The multiply-adds of a whole plan, with those that a processor wastes on a small image.
namespace sluice {

// The CPU's vectors run along rows. So it filters such an image with its rows and columns
// exchanged, where the operation allows.
constexpr bool IsNarrow(const Shape& shape) {
  return std::int64_t{shape.width} * shape.channels < 128 && shape.height / 4 > shape.width;
}

// A CPU works on whole vectors of several rows, and works out the weights of a resize for each
// image.
double CpuMultiplyAdds(const SizedPlan& sized);
// A GPU works in whole tiles of one channel.
double GpuMultiplyAdds(const SizedPlan& sized);

}  // namespace sluice
