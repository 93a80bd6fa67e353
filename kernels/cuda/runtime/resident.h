#pragma once

#include "common/plan/shared_table.h"
#include "kernels/cuda/runtime/workspace.h"

namespace sluice::cuda {

// Memory of the current GPU that outlasts any stream. It may end on any thread.
std::shared_ptr<float> AllocateResident(std::size_t bytes);

// The current GPU's copy of a table. The first call makes it, and waits for the workspace's table
// stream.
const float* Resident(const SharedTable& table, const Workspace& workspace);

}  // namespace sluice::cuda
