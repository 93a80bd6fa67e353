#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/cli/report/busy_time.h"
#include "client/cli/report/histogram.h"
#include "client/cli/report/outcome.h"
#include "client/cli/report/warning_counts.h"

namespace sluice::cli {

// How many images can be in a stage at once.
struct Capacity {
  int readers = 1;
  int writers = 1;
  int streams = 1;
  int codec_threads = 1;  // Of one server.
  // The threads that a server's codecs share with its lanes on the CPU. Zero: not known.
  int threads = 0;
};

constexpr std::string_view kCpuCodecs = "decode + encode";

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
  std::uint64_t tars = 0;
  std::uint64_t copied_members = 0;
  std::uint64_t pixels = 0;
  std::uint64_t shared = 0;
  std::uint64_t gpu_decoded = 0;
  std::uint64_t gpu_encoded = 0;
  bool filtered_on_gpu = false;
  std::map<int, std::uint64_t> batch_sizes;  // The number of images, by the size of their batch.
  std::set<std::string> implementations;
  WarningCounts warnings;
  std::vector<Histogram> stages{StageNames().size()};
  Duration cpu_codec_time{};
  std::map<std::string, std::uint64_t> written_by_server;  // Empty unless there is a list of them.
  // A server and its GPU. The spans of two servers cannot be compared.
  using Device = std::pair<std::string, std::optional<int>>;
  std::map<Stage, std::map<Device, BusyTime>> busy_by_device;

  void Add(const Outcome& outcome);

  // The mean over images of the size of their batch. It needs a written image.
  [[nodiscard]] double MeanBatchSize() const;

  // How busy the CPU's codecs were, and then upload, kernel, download and the GPU's codecs. Each of
  // the latter is the share of the time in which any batch was in that stage, as a mean over the
  // GPUs or servers.
  [[nodiscard]] std::vector<ResourceUse> ServerUse(const Capacity& capacity,
                                                   Duration elapsed) const;

  // How busy each resource was, busiest first. A stage in which an image only waits is no resource,
  // as it only shows that a later one is slow.
  [[nodiscard]] std::vector<ResourceUse> Resources(const Capacity& capacity,
                                                   Duration elapsed) const;
};

}  // namespace sluice::cli
