#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "common/base/thread_pool.h"

namespace sluice {

// The processors that this process may run on, or fewer where its container's CPU quota says so.
int AvailableCores();

// Lends cores to the threads that filter and code images, so that together they do not run more
// threads than there are cores. Thread-safe.
class Cores {
 public:
  struct Return {
    void operator()(Cores* cores) const { cores->Give(ticket); }

    std::uint64_t ticket;  // Its place in the queue, or zero if it had none.
  };
  using Turn = std::unique_ptr<Cores, Return>;

  explicit Cores(int count = AvailableCores()) : count_(count), free_(count), helpers_(count) {}

  [[nodiscard]] int count() const { return count_; }
  // Those that nobody uses at this moment.
  [[nodiscard]] int spare() const { return std::max(0, free_.load()); }

  // Waits for a core, in the order of asking. After `timeout` it goes ahead without one, and keeps
  // its place in the queue: brief work then need not wait for long work, and delays nobody.
  [[nodiscard]] Turn Take(std::chrono::milliseconds timeout = std::chrono::hours(24));

  // For long work to call now and then: if anybody lacks a core, it waits at the end of the queue.
  void Yield(Turn& turn);

  // Calls `body` for each of 0 to count - 1, on the calling thread, which should have a turn, and
  // on any cores that nobody else asks for meanwhile. Once a call throws, it begins no more, waits
  // for the others, and throws that.
  void ParallelFor(std::size_t count, const std::function<void(std::size_t)>& body);

 private:
  struct Waiter {
    std::condition_variable woken;
    bool served = false;
  };

  Turn TakeSpare();
  void Give(std::uint64_t ticket);

  const int count_;
  std::mutex mutex_;
  // The spare cores; or, below zero, minus the threads that lack one. Changed under the mutex.
  std::atomic<int> free_;
  std::map<std::uint64_t, Waiter*> queue_;  // By ticket. Null for one that has gone ahead.
  std::uint64_t tickets_ = 0;
  ThreadPool helpers_;
};

}  // namespace sluice
