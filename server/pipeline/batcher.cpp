#include "server/pipeline/batcher.h"

#include <algorithm>
#include <utility>

#include "common/base/polling.h"

namespace sluice::server {
namespace {

// What any task costs beside its pixels, so that a flood of tiny ones also takes turns.
constexpr std::size_t kTaskOverheadBytes = 64 << 10;

}  // namespace

void Batcher::Add(TaskPtr task) {
  std::unique_lock lock(mutex_);
  const bool small_and_stranded = IsSmall(*task) && idle_workers_ <= queue_.size();
  StreamShare& share = streams_[task->request.stream];
  const std::uint64_t turn =
      std::max(share.last_turn, turn_) + task->pixel_bytes() + kTaskOverheadBytes;
  queue_.emplace(turn, std::move(task));
  share = {turn, share.tasks + 1};
  const bool polled = polling_.exchange(false);
  const bool beside_slow = !slow_streams_.empty();
  lock.unlock();
  if (beside_slow) has_task_beside_slow_.notify_one();
  if (!polled) has_task_.notify_one();
  if (small_and_stranded) has_small_task_.notify_one();
}

std::vector<TaskPtr> Batcher::Take(const BatchRule& rule,
                                   std::chrono::microseconds timeout) noexcept {
  std::vector<TaskPtr> batch;
  ServeUntilClosed([&] {
    std::unique_lock lock(mutex_);
    if (queue_.empty() && timeout.count() > 0 && !has_poller_) Poll(lock, timeout);
    ++idle_workers_;
    has_task_.wait(lock, [this] { return closed_ || !queue_.empty(); });
    --idle_workers_;
    if (closed_) return false;
    batch = Gather(rule, queue_.begin());
    lock.unlock();
    std::erase_if(batch, [](const TaskPtr& task) { return task->cancelled(); });
    return batch.empty();
  });
  return batch;
}

void Batcher::Poll(std::unique_lock<std::mutex>& lock, std::chrono::microseconds timeout) {
  has_poller_ = true;
  polling_ = true;
  PollUnlocked(lock, timeout, [this] { return !polling_; });
  polling_ = false;
  has_poller_ = false;
}

std::vector<TaskPtr> Batcher::TakeSmall() noexcept {
  std::vector<TaskPtr> batch;
  ServeUntilClosed([&] {
    batch.reserve(1);
    std::unique_lock lock(mutex_);
    auto place = queue_.end();
    has_small_task_.wait(lock, [&] {
      place = std::ranges::find_if(queue_, [](const auto& it) { return IsSmall(*it.second); });
      return closed_ || place != queue_.end();
    });
    if (closed_) return false;
    batch.push_back(Remove(place));
    lock.unlock();
    if (batch.front()->cancelled()) batch.clear();
    return batch.empty();
  });
  return batch;
}

std::vector<TaskPtr> Batcher::TakeBesideSlow(const BatchRule& rule,
                                             std::size_t slow_batches) noexcept {
  std::vector<TaskPtr> batch;
  ServeUntilClosed([&] {
    std::unique_lock lock(mutex_);
    auto place = queue_.end();
    has_task_beside_slow_.wait(lock, [&] {
      if (closed_ || slow_streams_.size() < slow_batches) return closed_;
      place = std::ranges::find_if(queue_, [&](const auto& it) {
        return !slow_streams_.contains(it.second->request.stream);
      });
      return place != queue_.end();
    });
    if (closed_) return false;
    batch = Gather(rule, place);
    lock.unlock();
    std::erase_if(batch, [](const TaskPtr& task) { return task->cancelled(); });
    return batch.empty();
  });
  return batch;
}

std::size_t Batcher::BeginSlow(std::uint64_t stream) {
  const std::scoped_lock lock(mutex_);
  slow_streams_.insert(stream);
  has_task_beside_slow_.notify_all();
  return slow_streams_.size();
}

void Batcher::EndSlow(std::uint64_t stream) noexcept {
  const std::scoped_lock lock(mutex_);
  slow_streams_.erase(slow_streams_.find(stream));
  has_task_beside_slow_.notify_all();
}

std::vector<TaskPtr> Batcher::Gather(const BatchRule& rule, Queue::iterator start) {
  turn_ = std::max(turn_, queue_.begin()->first);
  std::vector places{start};
  const ImageTask& first = *start->second;
  std::size_t bytes = rule.bytes(first);
  for (auto next = std::next(start);
       rule.alike != nullptr && next != queue_.end() && places.size() < rule.max_tasks; ++next) {
    if (!rule.alike(first, *next->second)) continue;
    bytes += rule.bytes(*next->second);
    if (bytes > rule.max_bytes) break;
    places.push_back(next);
  }

  std::vector<TaskPtr> batch;
  batch.reserve(places.size());
  for (const auto place : places) batch.push_back(Remove(place));
  return batch;
}

TaskPtr Batcher::Remove(Queue::iterator place) {
  TaskPtr task = std::move(queue_.extract(place).mapped());
  if (--streams_[task->request.stream].tasks == 0) streams_.erase(task->request.stream);
  return task;
}

bool Batcher::empty() {
  const std::scoped_lock lock(mutex_);
  return queue_.empty();
}

void Batcher::Close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  has_task_.notify_all();
  has_small_task_.notify_all();
  has_task_beside_slow_.notify_all();
}

}  // namespace sluice::server
