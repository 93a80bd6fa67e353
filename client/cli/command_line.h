#pragma once

#include <string>
#include <variant>

#include "client/cli/filter/settings.h"
#include "client/cli/load/settings.h"
#include "client/cli/server_choice.h"

namespace sluice::cli {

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

// The answer to --help, --version or `completion`.
struct PrintCommand {
  std::string text;
};

using Command = std::variant<FilterCommand, LoadCommand, FiltersCommand, InfoCommand, HealthCommand,
                             PrintCommand>;

// Parses the arguments, and reads any recipe files that they name. Throws kBadOption or kBadStep.
Command ParseCommandLine(int argc, const char* const* argv);

}  // namespace sluice::cli
