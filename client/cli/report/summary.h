#pragma once

#include <string>

#include "client/cli/report/statistics.h"
#include "sluice/info.h"

namespace sluice::cli {

// What `sluice filter` prints at the end.
std::string Summary(const Statistics& statistics, const ServerInfo& server,
                    const Capacity& capacity, Duration elapsed);

// The parts of that summary, which `sluice load` prints too.
std::string Implementations(const Statistics& statistics);
std::string PathCounts(const Statistics& statistics);
std::string StageTable(const Statistics& statistics);
std::string BusyLine(const std::vector<ResourceUse>& resources);

}  // namespace sluice::cli
