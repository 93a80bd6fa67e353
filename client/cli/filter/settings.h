#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <vector>

#include "client/cli/file_names.h"
#include "client/cli/recipe_file.h"
#include "client/cli/server_choice.h"
#include "client/cli/walk.h"
#include "sluice/recipe.h"

namespace sluice::cli {

// What -o names. With --preview it may be left out.
enum class Target { kFolder, kFile, kPipe, kNone };

// docs/cli.md explains each field.
struct FilterCommand {
  [[nodiscard]] bool reads_pipe() const { return std::ranges::count(inputs, kPipeName) > 0; }
  // Otherwise two results share a name only if one of them is renamed, so few need remembering.
  [[nodiscard]] bool any_names_may_clash() const {
    return recipe.encoding.format || inputs.size() > 1 || !suffix.empty();
  }
  // A walk over what it is to filter. With a list, the one input only says where its files lie.
  [[nodiscard]] Walk WalkInputs() const {
    return {files_from.empty() ? inputs : std::vector<std::filesystem::path>(), output, patterns,
            listed};
  }

  ServerChoice server;
  std::vector<std::filesystem::path> inputs;
  Patterns patterns;
  std::filesystem::path files_from;
  std::vector<ListedFile> listed;                   // What that names, once it has been read.
  std::vector<std::filesystem::path> other_inputs;  // As CommandContext::files gives them.
  std::set<std::filesystem::path> left_out;         // As FindNameClashes gives them.
  std::optional<Bytes> piped;                       // The input `-`, once it has been read.
  std::filesystem::path output;
  std::string suffix;
  // Unset: none are copied. Otherwise the known kinds are, and those with these extensions.
  std::optional<std::vector<std::string>> side_cars;
  bool dry_run = false;
  Target target = Target::kFolder;
  std::filesystem::path preview;
  std::vector<StepSource> steps;
  std::filesystem::path profile_file;  // What --icc names.
  Recipe recipe;                       // It gets its steps from a CommandContext.
  std::optional<int> connections;
  bool skip_existing = false;
  std::filesystem::path timings;
  std::filesystem::path trace;
  bool quiet = false;
  bool all_warnings = false;
};

}  // namespace sluice::cli
