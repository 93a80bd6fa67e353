#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/cli/load/settings.h"
#include "client/cli/server_choice.h"
#include "sluice/recipe.h"

namespace sluice::cli {

struct FilterCommand {
  ServerChoice server;
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path output;
  Recipe recipe;
  std::optional<int> connections;
  bool skip_existing = false;
  std::filesystem::path timings;
  std::filesystem::path trace;
  bool quiet = false;
};

struct FiltersCommand {
  ServerChoice server;
  std::string name;
};

struct InfoCommand {
  ServerChoice server;
  bool json = false;
};

struct HealthCommand {
  ServerChoice server;
  double timeout = 2;
};

// --help or --version.
struct PrintCommand {
  std::string text;
};

using Command = std::variant<FilterCommand, LoadCommand, FiltersCommand, InfoCommand, HealthCommand,
                             PrintCommand>;

// Reads the kernel files that steps name. Throws kBadOption or kBadStep.
Command ParseCommandLine(int argc, const char* const* argv);

}  // namespace sluice::cli
