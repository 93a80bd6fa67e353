#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "client/cli/recipe_file.h"
#include "client/cli/server_choice.h"
#include "sluice/recipe.h"

namespace sluice::cli {

// One point of a sweep.
struct Level {
  int concurrency = 0;  // The images in flight in a closed loop, or else 0.
  double rate = 0;      // The images due each second in an open loop, or else 0.
};

// The timing that every level shares. Times are in seconds.
struct Schedule {
  double warmup = 1;
  std::optional<double> duration;  // This, `count` or both are set.
  std::optional<std::uint64_t> count;
  double timeout = 10;
  std::uint64_t seed = 1;
};

// docs/load.md explains each field.
struct LoadCommand {
  ServerChoice server;
  std::vector<StepSource> steps;
  std::filesystem::path profile_file;  // What --icc names.
  Recipe recipe;                       // It gets its steps from a CommandContext.
  std::vector<Level> levels;
  Schedule schedule;
  std::optional<int> connections;
  std::optional<int> max_in_flight;
  bool no_shared_memory = false;

  std::filesystem::path input;  // Empty for synthetic images.
  Shape shape{.width = 1920, .height = 1080, .channels = 3};
  Format encode = Format::kRaw;
  std::optional<int> images;

  bool verify = false;
  std::optional<double> tolerance;
  std::optional<double> max_p99_ms;
  std::filesystem::path json;
  std::filesystem::path report;
  std::filesystem::path trace;
};

}  // namespace sluice::cli
