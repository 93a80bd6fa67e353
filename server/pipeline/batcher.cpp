#include "server/pipeline/batcher.h"

#include <algorithm>
#include <utility>

#include "common/base/polling.h"

namespace sluice::server {
namespace {

// What any job costs beside its pixels, so that a flood of tiny ones also takes turns.
constexpr std::size_t kJobOverheadBytes = 64 << 10;

}  // namespace

void Batcher::Add(JobPtr job) {
  std::unique_lock lock(mutex_);
  Backlog& backlog = streams_[job->stream];
  backlog.last_turn = std::max(backlog.last_turn, turn_) + job->pixel_bytes() + kJobOverheadBytes;
  ++backlog.jobs;
  const bool small_and_stranded = IsSmall(*job) && idle_workers_ <= line_.size();
  line_.emplace(backlog.last_turn, std::move(job));
  const bool polled = polling_.exchange(false);
  lock.unlock();
  if (!polled) has_job_.notify_one();
  if (small_and_stranded) has_small_job_.notify_one();
}

std::vector<JobPtr> Batcher::Take(const BatchRule& rule, std::chrono::microseconds patience) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (line_.empty() && patience.count() > 0 && !has_poller_) Poll(lock, patience);
    ++idle_workers_;
    has_job_.wait(lock, [this] { return closed_ || !line_.empty(); });
    --idle_workers_;
    if (closed_) return {};
    std::vector<JobPtr> batch = Gather(rule);
    lock.unlock();
    std::erase_if(batch, [](const JobPtr& job) { return job->recipient.expired(); });
    if (!batch.empty()) return batch;
  }
}

void Batcher::Poll(std::unique_lock<std::mutex>& lock, std::chrono::microseconds patience) {
  has_poller_ = true;
  polling_ = true;
  PollUnlocked(lock, patience, [this] { return !polling_; });
  polling_ = false;
  has_poller_ = false;
}

std::vector<JobPtr> Batcher::TakeSmall() {
  while (true) {
    std::unique_lock lock(mutex_);
    auto place = line_.end();
    has_small_job_.wait(lock, [&] {
      place = std::ranges::find_if(line_, [](const auto& it) { return IsSmall(*it.second); });
      return closed_ || place != line_.end();
    });
    if (closed_) return {};
    JobPtr job = Remove(place);
    lock.unlock();
    if (!job->recipient.expired()) return {std::move(job)};
  }
}

std::vector<JobPtr> Batcher::Gather(const BatchRule& rule) {
  turn_ = std::max(turn_, line_.begin()->first);
  std::vector places{line_.begin()};
  const Job& first = *line_.begin()->second;
  std::size_t bytes = rule.bytes(first);
  for (auto next = std::next(line_.begin());
       rule.alike != nullptr && next != line_.end() && places.size() < rule.max_jobs; ++next) {
    if (!rule.alike(first, *next->second)) continue;
    bytes += rule.bytes(*next->second);
    if (bytes > rule.max_bytes) break;
    places.push_back(next);
  }
  if (places.size() > rule.round) places.resize(places.size() / rule.round * rule.round);

  std::vector<JobPtr> batch;
  batch.reserve(places.size());
  for (const auto place : places) batch.push_back(Remove(place));
  return batch;
}

JobPtr Batcher::Remove(Line::iterator place) {
  JobPtr job = std::move(line_.extract(place).mapped());
  if (--streams_[job->stream].jobs == 0) streams_.erase(job->stream);
  return job;
}

bool Batcher::empty() {
  const std::scoped_lock lock(mutex_);
  return line_.empty();
}

void Batcher::Close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  has_job_.notify_all();
  has_small_job_.notify_all();
}

}  // namespace sluice::server
