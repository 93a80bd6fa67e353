#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/cli/file_names.h"
#include "client/cli/load/settings.h"
#include "client/cli/server_choice.h"
#include "sluice/recipe.h"

namespace sluice::cli {

// What -o names. With --preview it may be left out.
enum class Target { kFolder, kFile, kPipe, kNone };

struct FilterCommand {
  [[nodiscard]] bool reads_pipe() const { return std::ranges::count(inputs, kPipeName) > 0; }

  ServerChoice server;
  std::vector<std::filesystem::path> inputs;
  std::optional<Bytes> piped;  // The input `-`, once it has been read.
  std::filesystem::path output;
  Target target = Target::kFolder;
  std::filesystem::path preview;
  std::vector<TypedStep> steps;
  Recipe recipe;  // Without the steps, which a Session loads.
  std::optional<int> connections;
  bool skip_existing = false;
  std::filesystem::path timings;
  std::filesystem::path trace;
  bool quiet = false;
};

struct FiltersCommand {
  ServerChoice server;
  std::string step;  // A name, a whole step, or empty.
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

// Reads recipe files. Throws kBadOption or kBadStep.
Command ParseCommandLine(int argc, const char* const* argv);

}  // namespace sluice::cli
