#include "server/pipeline/workers.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace sluice::server {
namespace {

// Far longer than the usual batch, and short enough that nobody minds the wait.
constexpr std::chrono::milliseconds kSlowBatchTime{100};

}  // namespace

Workers::Shift::~Shift() {
  if (slow_) workers_.batcher_.EndSlow(stream_);
}

void Workers::Shift::OnProgress() noexcept {
  if (slow_ || Clock::now() < start_ + kSlowBatchTime || slow_.exchange(true)) return;
  std::size_t slow_batches = 0;
  try {
    slow_batches = workers_.batcher_.BeginSlow(stream_);
    workers_.GrowTo(slow_batches + 1);
  } catch (const std::exception& error) {
    slow_ = slow_batches > 0;
    spdlog::warn("other images wait for a slow one, for want of a thread: {}", error.what());
  }
}

void Workers::Start(int regular, std::function<void(int)> serve) {
  regular_ = regular;
  serve_ = std::move(serve);
  GrowTo(regular);
}

void Workers::GrowTo(std::size_t count) {
  const std::scoped_lock lock(mutex_);
  while (!stopped_ && threads_.size() < count) {
    threads_.emplace_back([this, worker = static_cast<int>(threads_.size())] { serve_(worker); });
  }
}

void Workers::Stop() {
  batcher_.Close();
  {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
  }
  threads_.clear();
}

std::vector<TaskPtr> Workers::Take(int worker, const BatchRule& rule,
                                   std::chrono::microseconds timeout) noexcept {
  return IsSpare(worker) ? batcher_.TakeBesideSlow(rule, regular_) : batcher_.Take(rule, timeout);
}

}  // namespace sluice::server
