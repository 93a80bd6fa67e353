#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "client/cli/file_names.h"
#include "client/cli/patterns.h"
#include "client/cli/recipe_file.h"
#include "client/cli/server_choice.h"
#include "client/cli/storage/entry.h"
#include "client/cli/storage/names.h"
#include "client/cli/storage/s3/store_options.h"
#include "client/cli/storage/shard.h"
#include "sluice/recipe.h"

namespace sluice::cli {

// What -o names. The first three may lie in a bucket. With --preview it may be left out.
enum class Target { kFolder, kFile, kTar, kPipe, kNone };

// Where one result of each input goes, and how it is made: what -o names, or one --also.
struct Output {
  std::string_view flag = "-o";
  std::filesystem::path output;
  Target target = Target::kFolder;
  std::string suffix;
  std::vector<StepSource> steps;
  Recipe recipe;  // Of this result alone. It gets its steps from a CommandContext.
  std::set<std::filesystem::path> left_out;  // As FindNameClashes gives them.
};

// docs/cli.md explains each field.
struct FilterCommand : Output {
  [[nodiscard]] bool reads_pipe() const { return std::ranges::count(inputs, kPipeName) > 0; }
  // By the numbers of Input::results.
  [[nodiscard]] std::vector<const Output*> outputs() const {
    std::vector<const Output*> all{this};
    for (const Output& extra : also) all.push_back(&extra);
    return all;
  }
  [[nodiscard]] std::vector<std::filesystem::path> output_paths() const {
    std::vector<std::filesystem::path> paths;
    for (const Output* each : outputs()) paths.push_back(each->output);
    return paths;
  }
  [[nodiscard]] bool reads_buckets() const { return std::ranges::any_of(inputs, IsBucketUrl); }
  // Whether all results of some output go into one tar.
  [[nodiscard]] bool packs() const {
    return target == Target::kTar || std::ranges::count(also, Target::kTar, &Output::target) > 0;
  }

  std::vector<Output> also;
  ServerChoice server;
  std::vector<std::filesystem::path> inputs;
  Patterns patterns;
  Shard shard;
  bool tars = false;
  std::vector<std::string> members;
  StoreOptions store;
  std::filesystem::path files_from;
  std::vector<ListedFile> listed;                   // What that names, once it has been read.
  std::vector<std::filesystem::path> other_inputs;  // As CommandContext::files gives them.
  std::optional<Bytes> piped;                       // The input `-`, once it has been read.
  // Unset: none are copied. Otherwise the known kinds are, and those with these extensions.
  std::optional<std::vector<std::string>> side_cars;
  bool dry_run = false;
  std::filesystem::path preview;
  std::filesystem::path profile_file;  // What --icc names.
  std::optional<int> connections;
  std::optional<int> block;
  bool skip_existing = false;
  std::filesystem::path timings;
  std::filesystem::path trace;
  bool quiet = false;
  bool all_warnings = false;
};

}  // namespace sluice::cli
