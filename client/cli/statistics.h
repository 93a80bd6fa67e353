#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "client/cli/busy_time.h"
#include "client/cli/histogram.h"
#include "client/cli/outcome.h"

namespace sluice::cli {

// How many images can be in a stage at once.
struct Capacity {
  int readers = 1;
  int writers = 1;
  int streams = 1;
  int codec_threads = 1;
};

struct ResourceUse {
  std::string name;
  double busy = 0;  // 0 to 1.
};

// The figures of a run, in bounded memory.
struct Statistics {
  std::uint64_t written = 0;
  std::uint64_t failed = 0;
  std::uint64_t not_images = 0;
  std::uint64_t existing = 0;
  std::uint64_t pixels = 0;
  std::set<std::string> implementations;
  std::vector<Histogram> stages{StageNames().size()};
  std::map<Stage, BusyTime> lane_stages;

  void Add(const Outcome& outcome);

  // The busiest first. Stages in which an image only waits are no resource: they show that a
  // later one is slow.
  [[nodiscard]] std::vector<ResourceUse> Resources(const Capacity& capacity,
                                                   Duration elapsed) const;
};

}  // namespace sluice::cli
