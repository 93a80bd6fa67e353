#include "server/pipeline/batcher.h"

#include <utility>

namespace sluice::server {

void Batcher::Add(JobPtr job) {
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(job));
  }
  changed_.notify_one();
}

std::vector<JobPtr> Batcher::Take() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || !waiting_.empty(); });
    if (closed_) return {};
    std::vector<JobPtr> batch = Gather();
    lock.unlock();
    std::erase_if(batch, [](const JobPtr& job) { return job->recipient.expired(); });
    if (!batch.empty()) return batch;
  }
}

std::vector<JobPtr> Batcher::Gather() {
  std::vector<JobPtr> batch;
  std::size_t bytes = 0;
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const Job& job = **next;
    if (!batch.empty() && !job.plan->BatchesWith(*batch.front()->plan)) {
      ++next;
      continue;
    }
    bytes += job.input.shape.bytes() + job.output.shape.bytes();
    if (!batch.empty() && bytes > max_batch_bytes_) break;
    batch.push_back(std::move(*next));
    next = waiting_.erase(next);
  }
  return batch;
}

void Batcher::Close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  changed_.notify_all();
}

}  // namespace sluice::server
