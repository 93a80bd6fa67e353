#include "server/pipeline/engine.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>
#include <nvtx3/nvtx3.hpp>
#include <utility>

namespace sluice::server {
namespace {

// A pixel that stays on the device costs a lane far less than one that is copied.
std::size_t LaneBytes(const Job& job) {
  const auto cost = [](const Pixels& side) {
    return side.shape.bytes() / (side.place == Place::kDevice ? 8 : 1);
  };
  return cost(job.input) + cost(job.output);
}

// About half a millisecond of PCIe. That hides the cost of a launch, and larger batches would only
// leave the other lanes with less to overlap.
constexpr BatchRule kLaneBatch{.alike =
                                   [](const Job& first, const Job& other) {
                                     return first.stack.empty() && other.stack.empty() &&
                                            other.plan->BatchesWith(*first.plan);
                                   },
                               .bytes = LaneBytes,
                               .max_bytes = std::size_t{32} << 20};

// A client that sends raw frames one by one is back within this, and then finds a lane awake.
constexpr std::chrono::microseconds kPollingAfterFrame{1000};

Station AfterFilter(const Job& job) {
  if (job.encoding.format == Format::kRaw) return Station::kDeliver;
  return job.output.place == Place::kDevice ? Station::kDeviceEncode : Station::kEncode;
}

// Page by page, so that they share the scratch area. Each stage's times add up to one span.
BatchOutcome RunStack(Lane& lane, const Job& job, Work work) {
  BatchOutcome all;
  for (const StackPage& page : job.stack) {
    work.plan = page.plan.get();
    work.input = page.input;
    work.output = page.output;
    BatchOutcome one = lane.Run({&work, 1}, Backlog::kSome);
    for (const Span& span : one.spans) {
      const auto same = std::ranges::find(all.spans, span.stage, &Span::stage);
      if (same == all.spans.end()) {
        all.spans.push_back(span);
      } else {
        same->duration += span.duration;
      }
    }
    if (all.implementations.empty()) all.implementations = std::move(one.implementations);
    all.failures = std::move(one.failures);
    if (!all.failures.empty() || work.cancelled()) break;
  }
  return all;
}

}  // namespace

Engine::Engine(Processor processor, const EngineConfig& config, Forward forward)
    : backend_(std::move(processor.backend)),
      forward_(std::move(forward)),
      load_(Budget::Quota(std::numeric_limits<std::size_t>::max())) {
  if (processor.jpeg != nullptr) {
    codecs_ =
        std::make_unique<DeviceCodecs>(std::move(processor.jpeg), config.device_bytes, forward_);
  }
  const int lanes = config.lanes > 0 ? config.lanes : backend_->preferred_lanes();
  for (int lane = 0; lane < lanes; ++lane) lanes_.push_back(backend_->MakeLane());
  for (int lane = 0; lane < lanes; ++lane) threads_.emplace_back([this, lane] { Serve(lane); });
}

void Engine::Stop() {
  if (codecs_ != nullptr) codecs_->Stop();
  batcher_.Close();
  threads_.clear();
}

void Engine::Serve(int lane) {
  for (bool lone_frame = false;;) {
    auto batch =
        batcher_.Take(kLaneBatch, lone_frame ? kPollingAfterFrame : std::chrono::microseconds{});
    if (batch.empty()) return;
    Run(lane, batch);
    lone_frame = load_->lent() == Budget::WholeGrains(batch.front()->pixel_bytes()) &&
                 batch.front()->next == Station::kDeliver;
    for (JobPtr& job : batch) forward_(std::move(job));
  }
}

void Engine::Run(int lane, std::span<const JobPtr> batch) {
  const nvtx3::scoped_range range("batch");
  std::vector<Work> work;
  for (const JobPtr& job : batch) {
    if (job->pool != nullptr) job->pool->Pin(*backend_);
    if (job->input.place == Place::kRegion || job->output.place == Place::kRegion) {
      job->shared.region->Pin(*backend_);
    }
    work.push_back({.plan = job->plan.get(),
                    .input = job->input.view(),
                    .output = job->output.view(),
                    .scratch = job->scratch,
                    .cancelled = [&job] { return job->recipient.expired(); }});
  }
  const Backlog backlog = batcher_.empty() ? Backlog::kNone : Backlog::kSome;
  Clock::time_point start = Clock::now();
  BatchOutcome outcome;
  Status status;
  try {
    const Job& first = *batch.front();
    outcome = first.stack.empty() ? lanes_[lane]->Run(work, backlog)
                                  : RunStack(*lanes_[lane], first, work.front());
  } catch (const std::exception&) {
    status = CurrentExceptionStatus();
    // So that only an image that is too large by itself fails.
    if (status.reason == Reason::kOutOfMemory && batch.size() > 1) {
      for (const JobPtr& job : batch) Run(lane, {&job, 1});
      return;
    }
    spdlog::log(status.reason == Reason::kBadOption ? spdlog::level::debug : spdlog::level::err,
                "a batch of {} failed on lane {}: {}", batch.size(), lane, status.message);
  }
  // Preparing the batch is no work for the copy engine or the GPU, so it counts as queueing.
  if (!outcome.spans.empty()) start = std::max(start, outcome.spans.front().start);
  for (Span& span : outcome.spans) span.lane = lane;
  for (const JobPtr& job : batch) {
    job->EndStage(Stage::kQueue, start);
    Report& report = job->report;
    report.status = status;
    report.implementations = outcome.implementations;
    report.batch_size = static_cast<int>(batch.size());
    report.spans.insert(report.spans.end(), outcome.spans.begin(), outcome.spans.end());
    job->stage_start = Clock::now();
    job->next = AfterFilter(*job);
  }
  for (const auto& [index, failure] : outcome.failures) batch[index]->report.status = failure;
}

}  // namespace sluice::server
