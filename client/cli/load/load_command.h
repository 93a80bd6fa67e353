#pragma once

#include "client/cli/exit_status.h"
#include "client/cli/load/settings.h"

namespace sluice::cli {

// Runs `sluice load`. Throws for what goes wrong before the first level.
ExitStatus RunLoad(LoadCommand command);

}  // namespace sluice::cli
