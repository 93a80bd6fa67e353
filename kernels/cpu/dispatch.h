#pragma once

#include "common/plan/sized_plan.h"
#include "kernels/cpu/tile_kernel.h"

// From a pass to the code of its operation. An operation without that code does not compile.
namespace sluice::cpu {

Tiling TilingOfPass(const SizedPlan& sized, Value value);
TileWriter PreparePass(const SizedPlan& sized, Value value, PreparedTaps& taps,
                       Checkpoint& checkpoint);

}  // namespace sluice::cpu
