#pragma once

#include "client/cli/command_line.h"
#include "client/cli/exit_status.h"

namespace sluice::cli {

// Throws for what goes wrong before the first image is sent.
ExitStatus RunFilter(FilterCommand command);

}  // namespace sluice::cli
