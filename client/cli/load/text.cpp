#include "client/cli/load/text.h"

#include <format>

#include "client/cli/report/summary.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

std::string Latency(const Histogram& latency) {
  if (latency.count() == 0) return "";
  std::vector<std::string> parts;
  parts.reserve(kPercentiles.size());
  for (const auto& [name, fraction] : kPercentiles) {
    parts.push_back(std::format("{} {:.3f}", name, Milliseconds(latency.Quantile(fraction))));
  }
  return std::format("Latency (ms): {}\n", Join(parts));
}

std::string WorkLines(const Figures& figures) {
  const Statistics& results = figures.results;
  if (results.written == 0) return "";
  return std::format("Batch size: mean {:.1f}, largest {}; implementations: {}\n",
                     results.MeanBatchSize(), results.batch_sizes.rbegin()->first,
                     Implementations(results)) +
         PathCounts(results) + BusyLine(figures.busy);
}

}  // namespace

std::string LoadHeading(const LoadResults& results) {
  return std::format(
      "{}\nDate: {}; sluice {}; server: {}, version {}\nBack end: {} on {}; connections: {}\n",
      Printable(results.workload), results.date, Version(),
      results.address.empty() ? "private" : Printable(results.address),
      Printable(results.server.version), Printable(results.server.backend),
      Printable(Join(results.server.devices)), results.connections);
}

std::string LevelSummary(const Figures& figures) {
  return std::format("\n{}: {}{}", figures.Label(), LevelFacts(figures),
                     figures.results.written > 0 ? StageTable(figures.results) : "");
}

std::string LevelFacts(const Figures& figures) {
  std::string text = std::format(
      "{} images, {} errors, over {:.2f} s\n"
      "{:.1f} images/s, {:.1f} MPix/s, {:.3f} GB/s in, {:.3f} GB/s out\n",
      figures.images, figures.ErrorCount(), Histogram::Seconds(figures.elapsed).count(),
      figures.PerSecond(figures.results.written), figures.PerSecond(figures.results.pixels) / 1e6,
      figures.PerSecond(figures.input_bytes) / 1e9, figures.PerSecond(figures.output_bytes) / 1e9);
  text += Latency(figures.latency);
  if (const auto& verdict = figures.verdict) {
    text += std::format("Verified: {} right, {} wrong, {} unchecked\n", verdict->right,
                        verdict->wrong, verdict->unchecked);
  }
  return text + WorkLines(figures);
}

std::vector<std::string> ErrorLines(const Figures& figures) {
  std::vector<std::string> lines;
  lines.reserve(figures.errors.size());
  for (const auto& [status, same] : figures.errors) {
    lines.push_back(std::format("{} {} ({})", same.count, status, same.first_message));
  }
  return lines;
}

std::string SweepTable(const LoadResults& results) {
  std::string table = std::format("\n{:<18} {:>10}", "latency (ms)", "images/s");
  for (const Percentile& percentile : kPercentiles) table += std::format(" {:>9}", percentile.name);
  table += "  errors\n";
  for (const Figures& figures : results.levels) {
    table += std::format("{:<18} {:>10.1f}", figures.Label(),
                         figures.PerSecond(figures.results.written));
    for (const Percentile& percentile : kPercentiles) {
      table += figures.latency.count() == 0
                   ? std::format(" {:>9}", "-")
                   : std::format(" {:>9.3f}",
                                 Milliseconds(figures.latency.Quantile(percentile.fraction)));
    }
    table += std::format(" {:>7}\n", figures.ErrorCount());
  }
  return table;
}

}  // namespace sluice::cli
