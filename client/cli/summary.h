#pragma once

#include <string>

#include "client/cli/statistics.h"
#include "sluice/info.h"

namespace sluice::cli {

// What `sluice filter` prints at the end.
std::string Summary(const Statistics& statistics, const ServerInfo& server,
                    const Capacity& capacity, Duration elapsed);

}  // namespace sluice::cli
