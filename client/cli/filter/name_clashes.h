#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "client/cli/filter/settings.h"

namespace sluice::cli {

struct NameClashes {
  std::vector<std::string> lines;  // One for each result name that several inputs would get.
  // Files that a folder holds in a format that gives way, or compressed, beside
  // a namesake: they are often its preview or its copy. They are in none of the lines.
  std::set<std::filesystem::path> left_out;
};

// Walks the inputs, and holds at most a hash of each name until it finds a clash.
NameClashes FindNameClashes(const FilterCommand& command, const Output& output);

// Likewise one line for each path that results of different outputs would get, as where those share
// a folder.
std::vector<std::string> FindClashesAmongOutputs(const FilterCommand& command);

}  // namespace sluice::cli
