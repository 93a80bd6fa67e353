#pragma once

#include <string>
#include <vector>

#include "client/cli/filter/settings.h"

namespace sluice::cli {

// A line for each result that several inputs would get. It goes through the inputs only where there
// can be one, and holds a hash of each name.
std::vector<std::string> FindNameClashes(const FilterCommand& command);

}  // namespace sluice::cli
