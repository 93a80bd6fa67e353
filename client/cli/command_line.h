#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "client/cli/load/settings.h"
#include "sluice/recipe.h"

namespace sluice::cli {

// In each command, `server` is empty where none was named.
struct FilterCommand {
  std::string server;
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path output;
  Recipe recipe;
  bool skip_existing = false;
  std::filesystem::path timings;
  std::filesystem::path trace;
  bool quiet = false;
};

struct FiltersCommand {
  std::string server;
  std::string name;
};

struct InfoCommand {
  std::string server;
};

// --help or --version.
struct PrintCommand {
  std::string text;
};

using Command = std::variant<FilterCommand, LoadCommand, FiltersCommand, InfoCommand, PrintCommand>;

// Reads the kernel files that steps name. Throws kBadOption or kBadStep.
Command ParseCommandLine(int argc, const char* const* argv);

}  // namespace sluice::cli
