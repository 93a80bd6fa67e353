#pragma once

#include "client/cli/exit_status.h"
#include "client/cli/filter/settings.h"

namespace sluice::cli {

// Runs `sluice filter`. Throws for what goes wrong before the first image is sent.
ExitStatus RunFilter(FilterCommand command);

}  // namespace sluice::cli
