#pragma once

#include "client/cli/filter/settings.h"

namespace sluice::cli {

// Whether the inputs are so few and so short that the CPU codes them before nvJPEG has started, and
// a GPU copies them before the pool is pinned. Looks at a few hundred files at most.
bool IsSmallRun(const FilterCommand& command);

}  // namespace sluice::cli
