#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <vector>

#include "server/pipeline/job.h"

namespace sluice::server {

// What a worker takes at once. By default, one job.
struct BatchRule {
  bool (*alike)(const Job& first, const Job& other) = nullptr;
  std::size_t (*bytes)(const Job& job) = [](const Job& job) { return job.pixel_bytes(); };
  std::size_t max_bytes = std::numeric_limits<std::size_t>::max();
  std::size_t max_jobs = std::numeric_limits<std::size_t>::max();
  std::size_t round = 1;  // A batch of more than this is cut to a multiple of it.
};

// Where jobs wait for a worker. There is no timer: a lone job never waits for company, and batches
// grow by themselves when the workers are busy. Streams get equal shares in bytes, so a job does
// not wait behind another stream's backlog; a stream's own jobs keep their order. Thread-safe.
class Batcher {
 public:
  static constexpr std::size_t kSmallJobBytes = std::size_t{2} << 20;
  static bool IsSmall(const Job& job) { return job.pixel_bytes() <= kSmallJobBytes; }

  void Add(JobPtr job);

  // Both wait for a job, leave out those whose recipient is gone, and are empty after Close.
  // The next in line, and those that may go with it. One worker at a time polls for `patience`
  // before it sleeps.
  std::vector<JobPtr> Take(const BatchRule& rule = {}, std::chrono::microseconds patience = {});
  // One small job for which no other worker is free.
  std::vector<JobPtr> TakeSmall();

  [[nodiscard]] bool empty();

  void Close();

 private:
  // Self-clocked fair queueing: a job's turn is the bytes that its stream will then have had.
  using Line = std::multimap<std::uint64_t, JobPtr>;
  struct Backlog {
    std::uint64_t last_turn = 0;
    std::size_t jobs = 0;
  };

  std::vector<JobPtr> Gather(const BatchRule& rule);
  void Poll(std::unique_lock<std::mutex>& lock, std::chrono::microseconds patience);
  JobPtr Remove(Line::iterator place);

  std::mutex mutex_;
  std::condition_variable has_job_;
  std::condition_variable has_small_job_;
  Line line_;
  std::map<std::uint64_t, Backlog> streams_;
  std::uint64_t turn_ = 0;
  std::size_t idle_workers_ = 0;
  bool has_poller_ = false;
  std::atomic<bool> polling_ = false;  // Until a job is added for that worker.
  bool closed_ = false;
};

}  // namespace sluice::server
