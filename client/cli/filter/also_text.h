#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::cli {

// `FOLDER: STEP; STEP FLAGS`, the value of --also, taken apart.
struct AlsoText {
  std::filesystem::path folder;
  std::vector<std::string> steps;
  std::string flags;
};

// Throws kBadOption where it names no folder, or has a step after a flag.
AlsoText SplitAlso(std::string_view text);

}  // namespace sluice::cli
