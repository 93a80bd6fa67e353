#pragma once

#include <string>
#include <vector>

#include "client/cli/load/figures.h"

// What `sluice load` prints.
namespace sluice::cli {

std::string LoadHeading(const LoadResults& results);

// LevelFacts gives a level's counts, rates and latency. LevelSummary adds its name above those, and
// its table of stages below.
std::string LevelSummary(const Figures& figures);
std::string LevelFacts(const Figures& figures);

// A line for each status with which images failed.
std::vector<std::string> ErrorLines(const Figures& figures);

// A table with a line for each level.
std::string SweepTable(const LoadResults& results);

}  // namespace sluice::cli
