#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "client/cli/filter/settings.h"
#include "client/cli/storage/inputs.h"

namespace sluice::cli {

struct NameClashes {
  std::vector<std::string> lines;  // One for each result name that several inputs would get.
  // Files that a folder holds in a format that gives way, or compressed, beside
  // a namesake: they are often its preview or its copy. They are in none of the lines.
  std::set<std::filesystem::path> left_out;
};

// Holds at most a hash of each name in its own shard until it finds a clash, which may be with an
// input of any shard.
NameClashes FindNameClashes(const FilterCommand& command, const Output& output, Inputs& inputs);

// Likewise one line for each path that results of different outputs would get, as where those share
// a folder.
std::vector<std::string> FindClashesAmongOutputs(const FilterCommand& command, Inputs& inputs);

}  // namespace sluice::cli
