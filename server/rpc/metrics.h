#pragma once

#include <prometheus/collectable.h>
#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <functional>
#include <vector>

#include "server/pipeline/task.h"
#include "sluice/info.h"

namespace sluice::server {

// The figures that Prometheus collects. docs/server.md lists them. Thread-safe.
class Metrics final : public prometheus::Collectable {
 public:
  // Each of the limits and usages that `describe` gives is a gauge.
  explicit Metrics(std::function<ServerInfo()> describe);

  // For a task whose outcome is about to be sent.
  void Count(const ImageTask& task);

  // Calls that ended for these causes, which no image's outcome tells.
  prometheus::Counter& unauthenticated_calls() { return unauthenticated_; }
  prometheus::Counter& excess_calls() { return excess_; }
  prometheus::Counter& malformed_calls() { return malformed_; }
  prometheus::Counter& stalled_calls() { return stalled_; }
  prometheus::Counter& missed_deadlines() { return missed_deadlines_; }

  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  std::function<ServerInfo()> describe_;
  prometheus::Registry registry_;
  prometheus::Counter& images_;
  prometheus::Counter& pixels_;
  prometheus::Counter& input_bytes_;
  prometheus::Counter& output_bytes_;
  prometheus::Counter& missed_deadlines_;
  prometheus::Family<prometheus::Counter>& refusals_;
  prometheus::Counter& unauthenticated_ = refusals_.Add({{"cause", "unauthenticated"}});
  prometheus::Counter& excess_ = refusals_.Add({{"cause", "max_streams"}});
  prometheus::Counter& malformed_ = refusals_.Add({{"cause", "malformed"}});
  prometheus::Counter& stalled_ = refusals_.Add({{"cause", "stalled"}});
  prometheus::Histogram& image_seconds_;
  prometheus::Histogram& batch_size_;
  // By the number of their reason or stage, less one.
  std::vector<prometheus::Counter*> errors_;
  std::vector<prometheus::Histogram*> stage_seconds_;
};

}  // namespace sluice::server
