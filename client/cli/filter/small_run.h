#pragma once

#include "client/cli/filter/settings.h"

namespace sluice::cli {

// Whether the inputs are so few and so short that starting nvJPEG and pinning the server's pool
// would cost more time than they save. It looks at a few hundred files at most.
bool IsSmallRun(const FilterCommand& command);

}  // namespace sluice::cli
