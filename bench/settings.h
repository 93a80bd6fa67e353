#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sluice/image.h"
#include "sluice/recipe.h"

namespace sluice::bench {

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;

// The images that every measurement of a run shares.
struct ImageSettings {
  int count = 8;
  Shape shape{1024, 1024, 1, SampleType::kF32};
  bool mixed = false;
};

// One point of a sweep.
struct Trial {
  std::string implementation;  // As the user named it.
  int k = 0;
  std::vector<std::string> filters;  // Empty: `chain` random kernels of k x k.
  int chain = 1;
  bool own_taps = false;
  bool alpha = false;  // The last channel is alpha.
  bool linear = false;
  Border border = Border::kConstant;
  std::optional<int> lanes;  // Set for a trial through the pipeline.

  [[nodiscard]] bool NamesCpu() const {
    return implementation == "cpu" || implementation == "scalar";
  }
};

struct Settings {
  ImageSettings images;
  std::vector<Trial> trials;
  int iterations = 5;
  bool verify = false;
  bool device_query = false;
  std::string json_path;
  std::string dump_folder;
};

// Returns the exit status instead where there is nothing to run: help, or wrong usage.
std::optional<int> ParseArguments(int argc, char** argv, Settings& settings);

}  // namespace sluice::bench
