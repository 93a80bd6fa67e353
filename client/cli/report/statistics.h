#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/report/busy_time.h"
#include "client/cli/report/histogram.h"
#include "client/cli/report/outcome.h"

namespace sluice::cli {

// How many images can be in a stage at once.
struct Capacity {
  int readers = 1;
  int writers = 1;
  int streams = 1;
  int codec_threads = 1;  // Of one server.
  int threads = 0;        // That its codecs share with its CPU's lanes. Zero: not known.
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
  std::map<std::string, std::uint64_t> foreign_pictures;  // Those of them, by ForeignKindOf.
  std::uint64_t existing = 0;
  std::uint64_t pixels = 0;
  std::uint64_t shared = 0;
  std::uint64_t gpu_decoded = 0;
  std::uint64_t gpu_encoded = 0;
  bool filtered_on_gpu = false;
  std::map<int, std::uint64_t> batch_sizes;  // The images that rode in a batch of each size.
  std::set<std::string> implementations;
  std::vector<Histogram> stages{StageNames().size()};
  Duration cpu_codec_time{};
  std::map<std::string, std::uint64_t> written_by_server;  // Empty unless there is a list of them.
  // A server and its GPU. The spans of two servers cannot be compared.
  using Device = std::pair<std::string, std::optional<int>>;
  std::map<Stage, std::map<Device, BusyTime>> busy_by_device;

  void Add(const Outcome& outcome);

  // As an image sees it. Needs a written one.
  [[nodiscard]] double MeanBatchSize() const;

  // The lanes' stages and the GPU's codecs, in the order of stages: the share of the time in which
  // any batch was in each, as a mean over the GPUs or servers.
  [[nodiscard]] std::vector<ResourceUse> DeviceUse(Duration elapsed) const;

  // The busiest first. Stages in which an image only waits are no resource: they show that a
  // later one is slow.
  [[nodiscard]] std::vector<ResourceUse> Resources(const Capacity& capacity,
                                                   Duration elapsed) const;
};

}  // namespace sluice::cli
