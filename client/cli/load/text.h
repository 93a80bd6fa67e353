#pragma once

#include <string>
#include <vector>

#include "client/cli/load/figures.h"

// What `sluice load` prints.
namespace sluice::cli {

std::string LoadHeading(const LoadResults& results);

// The facts, under the level's name and above its stages.
std::string LevelSummary(const Figures& figures);
std::string LevelFacts(const Figures& figures);

// One for each status.
std::vector<std::string> ErrorLines(const Figures& figures);

// A line for each level.
std::string SweepTable(const LoadResults& results);

}  // namespace sluice::cli
