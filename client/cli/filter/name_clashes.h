#pragma once

#include <string>
#include <vector>

#include "client/cli/filter/settings.h"

namespace sluice::cli {

// Returns a line for each result name that several inputs would get. It walks the inputs only where
// a clash is possible, and then holds only a hash of each name.
std::vector<std::string> FindNameClashes(const FilterCommand& command);

}  // namespace sluice::cli
