#pragma once

#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>
#include <vector>

#include "server/pipeline/job.h"

namespace sluice::server {

// Where jobs wait for a lane. There is no timer: a lone job never waits for company, and batches
// grow by themselves when the lanes are busy. Thread-safe.
class Batcher {
 public:
  explicit Batcher(std::size_t max_batch_bytes) : max_batch_bytes_(max_batch_bytes) {}

  void Add(JobPtr job);

  // Waits for the oldest job, and adds those that batch with it while their inputs and outputs fit
  // the cap. Leaves out jobs whose recipient is gone. Empty after Close.
  std::vector<JobPtr> Take();

  void Close();

 private:
  std::vector<JobPtr> Gather();

  std::size_t max_batch_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<JobPtr> waiting_;
  bool closed_ = false;
};

}  // namespace sluice::server
