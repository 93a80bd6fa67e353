#pragma once

#include "client/cli/console.h"
#include "client/cli/exit_status.h"
#include "client/cli/filter/settings.h"
#include "client/cli/storage/inputs.h"

namespace sluice::cli {

// Prints each input that the command would filter, and its result's path. It writes no file.
ExitStatus ListWork(const FilterCommand& command, Inputs& inputs, Console& console);

}  // namespace sluice::cli
