#pragma once

#include <optional>

#include "bench/reference/reference.h"
#include "common/plan/sized_plan.h"

namespace sluice::bench {

// What a plan does, in the reference's terms. Unset where that has no such step.
std::optional<reference::Job> ReferenceJob(const SizedPlan& sized);

}  // namespace sluice::bench
