#pragma once

#include <string>

#include "client/cli/load/figures.h"

namespace sluice::cli {

// The text of `--json`. There must be a level.
std::string LoadJson(const LoadResults& results);

}  // namespace sluice::cli
