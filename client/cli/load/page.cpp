#include "client/cli/load/page.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

#include "client/cli/load/chart.h"
#include "client/cli/load/text.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

constexpr std::size_t kCurves = 3;  // How many of kPercentiles get a curve.
constexpr int kMostBins = 80;
// A bin spans at least three of a Histogram's buckets, as narrower bins would look like a comb.
constexpr double kLeastBinRatio = 1.03;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Sluice load test</title>
<style>
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 900px; margin: 2em auto; padding: 0 1em;
  overflow-wrap: anywhere }
h2 { margin-top: 1.8em; font-size: 1.2em }
pre, .wide { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .25em .6em; text-align: right; border-bottom: 1px solid #8884; white-space: nowrap }
tr > :first-child { text-align: left }
td.bar { width: 50% } td.bar div { height: .9em; min-width: 1px; background: #3b82c4 }
svg text { font-size: 12px; fill: CanvasText } rect { fill: #3b82c4 } circle { fill: currentColor }
polyline { fill: none; stroke: currentColor; stroke-width: 2 }
.grid { stroke: #8883 } .mark { stroke: CanvasText; stroke-dasharray: 3 3 }
.p50 { color: #3b82c4 } .p90 { color: #d9930d } .p99, .fault { color: #d1495b }
</style>
<h1>Sluice load test</h1>
)";

double LatencyMs(const Figures& figures, double fraction) {
  return Milliseconds(figures.latency.Quantile(fraction));
}

double ImagesPerSecond(const Figures& figures) {
  return figures.PerSecond(figures.results.written);
}

std::string Faults(const LoadResults& results) {
  std::string html;
  const auto add = [&](const std::string& text) {
    html += std::format("<p class=\"fault\">{}</p>\n", Escaped(text));
  };
  if (!results.ending.ok()) add("Incomplete: " + results.ending.message);
  for (const Figures& figures : results.levels) {
    for (const std::string& line : ErrorLines(figures)) add(figures.Label() + ": " + line);
  }
  return html;
}

std::string Overview(const LoadResults& results) {
  std::string html = R"(<div class="wide"><table><tr><th>latency in ms<th>images/s)";
  for (const Percentile& percentile : kPercentiles) html += std::format("<th>{}", percentile.name);
  html += "<th>errors\n";
  for (const Figures& figures : results.levels) {
    html += std::format("<tr><td>{}<td>{:.1f}", figures.Label(), ImagesPerSecond(figures));
    for (const Percentile& percentile : kPercentiles) {
      html += figures.latency.count() == 0
                  ? "<td>-"
                  : std::format("<td>{:.3f}", LatencyMs(figures, percentile.fraction));
    }
    html += std::format("<td>{}\n", figures.ErrorCount());
  }
  return html + "</table></div>\n";
}

std::string Curve(const LoadResults& results) {
  std::vector<const Figures*> levels;
  double fastest = 0;
  double shortest = std::numeric_limits<double>::max();
  double longest = 0;
  for (const Figures& figures : results.levels) {
    if (figures.latency.count() == 0) continue;
    levels.push_back(&figures);
    fastest = std::max(fastest, ImagesPerSecond(figures));
    shortest = std::min(shortest, LatencyMs(figures, kPercentiles.front().fraction));
    longest = std::max(longest, LatencyMs(figures, kPercentiles[kCurves - 1].fraction));
  }
  if (levels.empty()) return "";
  const auto load = [](const Figures* one) { return one->level.concurrency + one->level.rate; };
  std::ranges::stable_sort(levels, {}, load);

  Chart chart(Axis::Linear("images/s", fastest),
              Axis::Logarithmic("latency (ms)", shortest, longest));
  std::string legend;
  for (const auto& [name, fraction] : std::span(kPercentiles).first(kCurves)) {
    std::vector<Point> points;
    points.reserve(levels.size());
    for (const Figures* figures : levels) {
      const double ms = LatencyMs(*figures, fraction);
      points.push_back({ImagesPerSecond(*figures), ms,
                        std::format("{}: {} {:.3f} ms", figures->Label(), name, ms)});
    }
    chart.AddLine(points, name);
    legend += std::format(R"(<b class="{0}">&#9679; {0}</b> &ensp;)", name);
  }
  for (const Figures* figures : levels) {
    chart.AddLabel(ImagesPerSecond(*figures), LatencyMs(*figures, kPercentiles.front().fraction),
                   std::format("{:g}", load(figures)));
  }
  return std::format("<h2>Latency against throughput</h2><p>{} Numbers give the {}.</p>\n{}\n",
                     legend, levels.front()->level.rate > 0 ? "rate" : "concurrency", chart.Svg());
}

std::string LatencyHistogram(const Figures& figures) {
  if (figures.latency.count() == 0) return "";
  const auto buckets = figures.latency.Buckets();
  const Axis x = Axis::Logarithmic("latency (ms)", Milliseconds(buckets.front().first),
                                   Milliseconds(buckets.back().first));
  const double range = x.ticks.back() / x.ticks.front();
  const int bins = std::min<int>(kMostBins, std::log(range) / std::log(kLeastBinRatio));
  std::vector<std::uint64_t> counts(bins);
  for (const auto& [time, count] : buckets) {
    counts[std::clamp<int>(x.Place(Milliseconds(time)) * bins, 0, bins - 1)] += count;
  }
  Chart chart(x, Axis::Linear("images", std::max<double>(std::ranges::max(counts), 4)));
  const auto edge = [&](double bin) { return x.ticks.front() * std::pow(range, bin / bins); };
  for (int bin = 0; bin < bins; ++bin) {
    if (counts[bin] == 0) continue;
    chart.AddBar(edge(bin), edge(bin + 1), counts[bin],
                 std::format("{} from {:.3f} to {:.3f} ms", counts[bin], edge(bin), edge(bin + 1)));
  }
  chart.AddMark(LatencyMs(figures, 0.5), "p50", 0);
  chart.AddMark(LatencyMs(figures, 0.99), "p99", 1);
  return chart.Svg() + '\n';
}

std::string Stages(const Statistics& results) {
  if (results.written == 0) return "";
  Histogram::Seconds longest{1e-9};
  for (const Histogram& times : results.stages) {
    if (times.count() > 0) longest = std::max(longest, times.Mean());
  }
  std::string html = R"(<div class="wide"><table><tr><th>stage in ms<th>p50<th>p99<th>mean<th>)";
  for (std::size_t i = 0; i < results.stages.size(); ++i) {
    const Histogram& times = results.stages[i];
    if (times.count() == 0) continue;
    html += std::format(
        R"(<tr><td>{}<td>{:.3f}<td>{:.3f}<td>{:.3f}<td class="bar"><div style="width:{:.1f}%"></div>)",
        StageNames()[i], Milliseconds(times.Quantile(0.5)), Milliseconds(times.Quantile(0.99)),
        Milliseconds(times.Mean()), times.Mean() / longest * 100);
  }
  return html + "</table></div>\n";
}

std::string Paragraph(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : Split(Trim(text), '\n')) lines.push_back(Escaped(line));
  return "<p>" + Join(lines, "<br>\n") + "</p>\n";
}

}  // namespace

std::string LoadPage(const LoadResults& results) {
  std::string html = std::string(kHead) + Paragraph(LoadHeading(results)) + Faults(results) +
                     Overview(results) + Curve(results);
  for (const Figures& figures : results.levels) {
    html += std::format("<h2>At {}</h2>\n", figures.Label()) + Paragraph(LevelFacts(figures)) +
            LatencyHistogram(figures) + Stages(figures.results);
  }
  return html + "</html>\n";
}

}  // namespace sluice::cli
