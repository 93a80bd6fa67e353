#pragma once

#include "client/cli/filter/settings.h"

namespace sluice::cli {

// Whether the inputs are so few and so short that the CPU codes them before a GPU would be open.
// It looks at a few hundred files for each core at most.
bool IsSmallRun(const FilterCommand& command);

}  // namespace sluice::cli
