#pragma once

#include <vector>

#include "client/cli/load/workload.h"
#include "sluice/client.h"

namespace sluice::cli {

// The job's options: bounds that never hold back a closed loop, and a shared region of the size
// that the load needs.
JobOptions OptionsFor(const LoadCommand& command, const std::vector<TestImage>& images);

// Puts the images' bytes where the job sends them without a copy.
void MoveInto(Job& job, std::vector<TestImage>& images);

}  // namespace sluice::cli
