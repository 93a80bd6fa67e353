#include "server/rpc/metrics.h"

#include <prometheus/gauge.h>
#include <prometheus/metric_family.h>
#include <uv.h>

#include <map>
#include <string>
#include <utility>

#include "common/base/names.h"

namespace sluice::server {
namespace {

using prometheus::BuildCounter;
using prometheus::BuildGauge;
using prometheus::BuildHistogram;
using Buckets = prometheus::Histogram::BucketBoundaries;

// From a small kernel on a GPU to a large scan on the CPU.
Buckets SecondsBuckets() {
  return {1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100};
}

template <class Builder>
auto& Family(Builder builder, prometheus::Registry& registry, const std::string& name,
             const std::string& help) {
  return builder.Name("sluice_" + name).Help(help).Register(registry);
}

prometheus::Counter& Total(prometheus::Registry& registry, const std::string& name,
                           const std::string& help) {
  return Family(BuildCounter(), registry, name + "_total", help).Add({});
}

double Seconds(std::chrono::duration<double> duration) { return duration.count(); }

}  // namespace

Metrics::Metrics(std::function<ServerInfo()> describe)
    : describe_(std::move(describe)),
      images_(Total(registry_, "images", "Images that were filtered")),
      pixels_(Total(registry_, "pixels", "Pixels in the images that were filtered")),
      input_bytes_(Total(registry_, "input_bytes", "Bytes of those images, as they were sent")),
      output_bytes_(Total(registry_, "output_bytes", "Bytes of their results")),
      missed_deadlines_(
          Total(registry_, "missed_deadlines", "Calls that passed their gRPC deadline")),
      refusals_(Family(BuildCounter(), registry_, "refused_calls_total",
                       "Calls that the server refused or ended")),
      image_seconds_(Family(BuildHistogram(), registry_, "image_seconds",
                            "From an image's header until its result begins to leave")
                         .Add({}, SecondsBuckets())),
      batch_size_(Family(BuildHistogram(), registry_, "batch_size",
                         "For each image, the images in its batch")
                      .Add({}, Buckets{1, 2, 4, 8, 16, 32, 64, 128, 256})) {
  auto& errors = Family(BuildCounter(), registry_, "errors_total", "Images that failed");
  for (const std::string& reason : Names<Reason>()) {
    errors_.push_back(&errors.Add({{"reason", reason}}));
  }
  auto& stages = Family(BuildHistogram(), registry_, "stage_seconds", "An image's time in a stage");
  for (const std::string& stage : Names<Stage>()) {
    stage_seconds_.push_back(&stages.Add({{"stage", stage}}, SecondsBuckets()));
  }
}

void Metrics::Count(const ImageTask& task) {
  const Report& report = task.result.report;
  if (!report.status.ok()) {
    return errors_.at(static_cast<int>(report.status.reason) - 1)->Increment();
  }
  images_.Increment();
  for (const Plane& plane : task.planes) pixels_.Increment(plane.input.shape.pixels());
  if (!task.follows) input_bytes_.Increment(task.request.length);
  output_bytes_.Increment(task.result.bytes.size());
  image_seconds_.Observe(Seconds(Clock::now() - report.spans.front().start));
  batch_size_.Observe(report.batch_size);
  std::map<Stage, double> stages;
  for (const Span& span : report.spans) stages[span.stage] += Seconds(span.duration);
  for (const auto& [stage, seconds] : stages) {
    stage_seconds_.at(static_cast<int>(stage) - 1)->Observe(seconds);
  }
}

std::vector<prometheus::MetricFamily> Metrics::Collect() const {
  prometheus::Registry now;
  const auto gauge = [&](const std::string& name, const std::string& help) -> auto& {
    return Family(BuildGauge(), now, name, help);
  };
  const ServerInfo info = describe_();
  gauge("info", "The server's version and back end")
      .Add({{"version", info.version}, {"backend", info.backend}}, 1);
  for (const auto& [name, value] : info.usage) gauge(name, "In use").Add({}, value);
  for (const auto& [name, value] : info.limits) gauge("limit_" + name, "A limit").Add({}, value);
  std::size_t resident = 0;
  uv_resident_set_memory(&resident);
  gauge("resident_bytes", "The process's resident memory").Add({}, resident);

  std::vector<prometheus::MetricFamily> families = registry_.Collect();
  std::ranges::move(now.Collect(), std::back_inserter(families));
  return families;
}

}  // namespace sluice::server
