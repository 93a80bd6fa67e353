#include "client/cli/report/statistics.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "common/base/names.h"

namespace sluice::cli {
namespace {

// Whether a stage ran on a GPU. Its last span counts, as the CPU takes over an image that the GPU's
// codec turns down.
bool RanOnGpu(const Report& report, Stage stage) {
  const auto last =
      std::ranges::find(report.spans.rbegin(), report.spans.rend(), stage, &Span::stage);
  return last != report.spans.rend() && last->device.has_value();
}

double BusyShare(Histogram::Seconds time, Duration elapsed, int workers) {
  return std::min(1.0, time / elapsed / std::max(workers, 1));
}

}  // namespace

void Statistics::Add(const Outcome& outcome) {
  const Report& report = outcome.report;
  if (const std::optional<TarCounts>& tar = outcome.tar) {
    if (report.status.ok()) {
      ++tars;
      copied_members += tar->copied;
    } else {
      written -= tar->results;
      failed += std::max<std::uint64_t>(tar->results, 1);
    }
    return;
  }
  if (report.status.ok()) {
    ++written;
    pixels += report.shape.pixels();
    ++batch_sizes[report.batch_size];
    if (!outcome.server.empty()) ++written_by_server[outcome.server];
    shared += outcome.shared ? 1 : 0;
    filtered_on_gpu |= RanOnGpu(report, Stage::kKernel);
    gpu_decoded += RanOnGpu(report, Stage::kDecode) ? 1 : 0;
    gpu_encoded += RanOnGpu(report, Stage::kEncode) ? 1 : 0;
  } else {
    ++failed;
  }
  for (const std::string& warning : report.warnings) warnings.Add(warning);
  implementations.insert(report.implementations.begin(), report.implementations.end());
  const std::vector<std::optional<Duration>> times = outcome.StageTimes();
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (const auto& time = times[i]) stages[i].Add(*time);
  }
  for (const Span& span : report.spans) {
    const bool codec = span.stage == Stage::kDecode || span.stage == Stage::kEncode;
    if (IsLaneStage(span.stage) || (codec && span.device)) {
      busy_by_device[span.stage][{outcome.server, span.device}].Add(span);
    } else if (codec) {
      cpu_codec_time += span.duration;
    }
  }
}

double Statistics::MeanBatchSize() const {
  double sum = 0;
  for (const auto& [size, images] : batch_sizes) sum += static_cast<double>(size) * images;
  return sum / written;
}

std::vector<ResourceUse> Statistics::ServerUse(const Capacity& capacity, Duration elapsed) const {
  const int servers = std::max(static_cast<int>(written_by_server.size()), 1);
  std::vector<ResourceUse> uses{
      {std::string(kCpuCodecs),
       BusyShare(cpu_codec_time, elapsed, servers * capacity.codec_threads)}};
  for (const auto& [stage, devices] : busy_by_device) {
    Histogram::Seconds time{};
    for (const auto& [device, busy] : devices) time += busy.total();
    double busy = BusyShare(time, elapsed, static_cast<int>(devices.size()));
    // A lane on the CPU is seldom idle, but has only the cores that the codecs leave.
    if (stage == Stage::kKernel && capacity.threads > 0 && !filtered_on_gpu)
      busy = std::min(busy, 1 - BusyShare(cpu_codec_time, elapsed, servers * capacity.threads));
    uses.push_back({IsLaneStage(stage) ? Name(stage) : "gpu_" + Name(stage), busy});
  }
  return uses;
}

std::vector<ResourceUse> Statistics::Resources(const Capacity& capacity, Duration elapsed) const {
  const Histogram& receive = stages[static_cast<std::size_t>(Stage::kReceive)];
  std::vector<ResourceUse> uses{
      {"read", BusyShare(stages.front().sum(), elapsed, capacity.readers)},
      {"receive", BusyShare(receive.sum(), elapsed, capacity.streams)}};
  std::ranges::move(ServerUse(capacity, elapsed), std::back_inserter(uses));
  uses.push_back({"write", BusyShare(stages.back().sum(), elapsed, capacity.writers)});
  std::ranges::stable_sort(uses, std::greater(), &ResourceUse::busy);
  return uses;
}

}  // namespace sluice::cli
