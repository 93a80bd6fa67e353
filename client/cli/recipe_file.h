#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace sluice::cli {

// A step as the user wrote it, before its kernel file is read.
struct StepSource {
  std::string text;
  std::string location;          // "recipe web.txt, line 3"; empty after -f.
  std::filesystem::path recipe;  // The file of that line. A relative `file=` starts beside it.
};

// Reads a file with one step on each line, written as it would follow -f in a shell. Throws
// kBadStep.
std::vector<StepSource> ReadRecipeFile(const std::filesystem::path& path);

}  // namespace sluice::cli
