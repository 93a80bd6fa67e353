#pragma once

#include "common/plan/sized_plan.h"

// The multiply-adds of a whole plan, with those that a processor wastes on a small image.
namespace sluice {

// The CPU's vectors run along rows, so a short row takes as long as one that fills them.
double CpuMultiplyAdds(const SizedPlan& sized);
// A GPU works in whole tiles of one channel.
double GpuMultiplyAdds(const SizedPlan& sized);

}  // namespace sluice
