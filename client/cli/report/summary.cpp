#include "client/cli/report/summary.h"

#include <format>

#include "common/base/text.h"

namespace sluice::cli {
namespace {

// A resource that idles more than this does not set the pace.
constexpr double kLeastBusyBottleneck = 0.5;

std::string Counts(const Statistics& statistics) {
  std::vector<std::string> causes;
  if (statistics.not_images > 0)
    causes.push_back(std::format("not images: {}", statistics.not_images));
  if (statistics.existing > 0) causes.push_back(std::format("existing: {}", statistics.existing));
  const std::string tars = statistics.tars == 0
                               ? ""
                               : std::format("Tars: {} written, with {} other members copied\n",
                                             statistics.tars, statistics.copied_members);
  return std::format("{} written, {} failed, {} skipped{}\n{}", statistics.written,
                     statistics.failed, statistics.not_images + statistics.existing,
                     causes.empty() ? "" : " (" + Join(causes) + ")", tars);
}

std::string Backend(const Statistics& statistics, const ServerInfo& server) {
  return std::format("Back end: {} on {}; implementations: {}\n", Printable(server.backend),
                     Printable(Join(server.devices)), Implementations(statistics));
}

std::string Throughput(const Statistics& statistics, Duration elapsed) {
  const double seconds = Histogram::Seconds(elapsed).count();
  return std::format("{:.1f} images/s, {:.1f} MPix/s, over {:.2f} s\n",
                     statistics.written / seconds, statistics.pixels / seconds / 1e6, seconds);
}

std::string BottleneckLines(const std::vector<ResourceUse>& resources) {
  const ResourceUse& busiest = resources.front();
  return std::format("{}Bottleneck: {}{}\n", BusyLine(resources), busiest.name,
                     busiest.busy >= kLeastBusyBottleneck
                         ? ""
                         : ", but it was mostly idle: too few images, or a slow connection");
}

}  // namespace

std::string Implementations(const Statistics& statistics) {
  return Printable(
      Join(std::vector(statistics.implementations.begin(), statistics.implementations.end())));
}

std::string PathCounts(const Statistics& statistics) {
  std::vector<std::string> shares;
  shares.reserve(statistics.written_by_server.size());
  for (const auto& [server, images] : statistics.written_by_server) {
    shares.push_back(std::format("{} from {}", images, server));
  }
  return std::format(
      "Of {} images: {} through shared memory; {} decoded and {} encoded on the GPU\n{}",
      statistics.written, statistics.shared, statistics.gpu_decoded, statistics.gpu_encoded,
      shares.empty() ? "" : std::format("Servers: {}\n", Join(shares)));
}

std::string StageTable(const Statistics& statistics) {
  std::string table =
      std::format("{:<10} {:>10} {:>10} {:>10}\n", "stage (ms)", "mean", "p50", "p99");
  for (std::size_t i = 0; i < statistics.stages.size(); ++i) {
    const Histogram& times = statistics.stages[i];
    if (times.count() == 0) continue;
    table += std::format("{:<10} {:>10.3f} {:>10.3f} {:>10.3f}\n", StageNames()[i],
                         Milliseconds(times.Mean()), Milliseconds(times.Quantile(0.5)),
                         Milliseconds(times.Quantile(0.99)));
  }
  return table;
}

std::string BusyLine(const std::vector<ResourceUse>& resources) {
  std::vector<std::string> shares;
  shares.reserve(resources.size());
  for (const auto& [name, busy] : resources) {
    shares.push_back(std::format("{} {:.0f}%", name, busy * 100));
  }
  return std::format("Busy: {}\n", Join(shares));
}

std::string Summary(const Statistics& statistics, const ServerInfo& server,
                    const Capacity& capacity, Duration elapsed) {
  if (statistics.written == 0) return Counts(statistics);
  return Counts(statistics) + Backend(statistics, server) + Throughput(statistics, elapsed) +
         PathCounts(statistics) + '\n' + StageTable(statistics) + '\n' +
         BottleneckLines(statistics.Resources(capacity, elapsed));
}

}  // namespace sluice::cli
