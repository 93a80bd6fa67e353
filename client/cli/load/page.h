#pragma once

#include <string>

#include "client/cli/load/figures.h"

namespace sluice::cli {

// The text of `--report`: HTML with no script, and nothing to fetch.
std::string LoadPage(const LoadResults& results);

}  // namespace sluice::cli
