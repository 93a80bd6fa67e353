#pragma once

#include <string>

#include "client/cli/load/figures.h"

namespace sluice::cli {

// The text of `--json`. `results` must have at least one level.
std::string LoadJson(const LoadResults& results);

}  // namespace sluice::cli
