#include "server/pipeline/engine.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace sluice::server {
namespace {

// About half a millisecond of PCIe. That hides the cost of a launch, and larger batches would only
// leave the other lanes with less to overlap.
constexpr std::size_t kMaxBatchBytes = std::size_t{32} << 20;

}  // namespace

Engine::Engine(std::unique_ptr<Backend> backend, int lanes, std::function<void(JobPtr)> filtered)
    : backend_(std::move(backend)), filtered_(std::move(filtered)), batcher_(kMaxBatchBytes) {
  for (int lane = 0; lane < lanes; ++lane) lanes_.push_back(backend_->MakeLane());
  for (int lane = 0; lane < lanes; ++lane) threads_.emplace_back([this, lane] { Serve(lane); });
}

void Engine::Serve(int lane) {
  for (auto batch = batcher_.Take(); !batch.empty(); batch = batcher_.Take()) {
    Run(lane, batch);
    for (JobPtr& job : batch) filtered_(std::move(job));
  }
}

void Engine::Run(int lane, const std::vector<JobPtr>& batch) {
  std::vector<Work> work;
  for (const JobPtr& job : batch) {
    if (job->reads_region() || job->writes_region()) job->shared.region->Pin(*backend_);
    job->EndStage(Stage::kQueue);
    work.push_back({job->plan.get(), job->input, job->output, job->scratch});
  }
  BatchOutcome outcome;
  Status status;
  try {
    outcome = lanes_[lane]->Run(work);
  } catch (const std::exception&) {
    status = CurrentExceptionStatus();
    spdlog::log(status.reason == Reason::kBadOption ? spdlog::level::debug : spdlog::level::err,
                "a batch of {} failed on lane {}: {}", batch.size(), lane, status.message);
  }
  for (Span& span : outcome.spans) span.lane = lane;
  for (const JobPtr& job : batch) {
    Report& report = job->report;
    report.status = status;
    report.implementations = outcome.implementations;
    report.batch_size = static_cast<int>(batch.size());
    report.spans.insert(report.spans.end(), outcome.spans.begin(), outcome.spans.end());
    job->stage_start = Clock::now();
  }
  for (const auto& [index, failure] : outcome.failures) batch[index]->report.status = failure;
}

}  // namespace sluice::server
