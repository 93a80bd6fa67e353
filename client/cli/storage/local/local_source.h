#pragma once

#include <memory>

#include "client/cli/filter/settings.h"
#include "client/cli/storage/source.h"

namespace sluice::cli {

// Files and folders. It borrows the command.
std::unique_ptr<Source> MakeLocalSource(const FilterCommand& command);

}  // namespace sluice::cli
