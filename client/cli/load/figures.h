#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/load/settings.h"
#include "client/cli/load/verifier.h"
#include "client/cli/report/statistics.h"
#include "sluice/info.h"

namespace sluice::cli {

struct Percentile {
  std::string_view name;
  double fraction = 0;
};

inline constexpr std::array<Percentile, 5> kPercentiles{
    {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}}};

struct Errors {
  std::uint64_t count = 0;
  std::string first_message;
};

// What one level measured, in bounded memory.
struct Figures {
  Level level;

  // These two cover the images that were due after the warm-up. One that got no answer counts with
  // the latency at which it was given up.
  std::uint64_t images = 0;  // Those that were filtered.
  Histogram latency;

  // These cover the results that came during `elapsed`, which runs from the end of the warm-up to
  // the last result.
  Duration elapsed{};
  Statistics results;
  std::vector<ResourceUse> busy;
  std::uint64_t input_bytes = 0;
  std::uint64_t output_bytes = 0;

  // These two include the warm-up.
  std::map<std::string, Errors> errors;
  std::optional<Verdict> verdict;

  void AddErrors(const std::string& status, std::string_view message, std::uint64_t count = 1);
  [[nodiscard]] std::uint64_t ErrorCount() const;
  [[nodiscard]] double PerSecond(std::uint64_t amount) const;
  // The level's name, such as "concurrency 4" or "rate 500/s".
  [[nodiscard]] std::string Label() const;
};

// A whole run of `sluice load`.
struct LoadResults {
  std::string date;     // When it began, in UTC.
  std::string address;  // Of the server. Empty for a private one.
  ServerInfo server;
  std::string workload;  // The images and the steps, in words.
  std::uint64_t mean_input_bytes = 0;
  int connections = 0;
  std::vector<Figures> levels;
  Status ending;  // Not ok where the run was cut short.
};

}  // namespace sluice::cli
