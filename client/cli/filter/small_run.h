#pragma once

#include "client/cli/filter/settings.h"
#include "client/cli/storage/inputs.h"

namespace sluice::cli {

// Whether the inputs are so few and so short that the CPU codes them before a GPU would be open.
// It looks at a few hundred files for each core at most, and takes no bucket for small.
bool IsSmallRun(const FilterCommand& command, Inputs& inputs);

}  // namespace sluice::cli
