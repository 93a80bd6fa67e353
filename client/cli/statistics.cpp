#include "client/cli/statistics.h"

#include <algorithm>
#include <functional>

#include "common/names.h"

namespace sluice::cli {

void Statistics::Add(const Outcome& outcome) {
  const Report& report = outcome.report;
  if (report.status.ok()) {
    ++written;
    pixels += report.shape.pixels();
  } else {
    ++failed;
  }
  implementations.insert(report.implementations.begin(), report.implementations.end());
  const std::vector<std::optional<Duration>> times = outcome.StageTimes();
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (const auto& time = times[i]) stages[i].Add(*time);
  }
  for (const Span& span : report.spans) {
    if (span.stage >= Stage::kUpload && span.stage <= Stage::kDownload) {
      lane_stages[span.stage].Add(span);
    }
  }
}

std::vector<ResourceUse> Statistics::Resources(const Capacity& capacity, Duration elapsed) const {
  const auto sum = [&](Stage stage) { return stages[static_cast<std::size_t>(stage)].sum(); };
  std::vector<ResourceUse> uses;
  const auto add = [&](std::string name, Histogram::Seconds time, int places) {
    uses.push_back({std::move(name), std::min(1.0, time / elapsed / std::max(places, 1))});
  };
  add("read", stages.front().sum(), capacity.readers);
  add("receive", sum(Stage::kReceive), capacity.streams);
  add("decode + encode", sum(Stage::kDecode) + sum(Stage::kEncode), capacity.codec_threads);
  for (const auto& [stage, time] : lane_stages) add(Name(stage), time.total(), 1);
  add("write", stages.back().sum(), capacity.writers);
  std::ranges::stable_sort(uses, std::greater(), &ResourceUse::busy);
  return uses;
}

}  // namespace sluice::cli
