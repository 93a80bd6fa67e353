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
  // Asked now and then during a wait for a core. It must not throw.
  using GiveUp = std::function<bool()>;

  static constexpr std::chrono::milliseconds kForever = std::chrono::hours(24);

  explicit Cores(int count = AvailableCores()) : count_(count), free_(count), helpers_(count) {}

  [[nodiscard]] int count() const { return count_; }
  // Those that nobody uses at this moment.
  [[nodiscard]] int spare() const { return std::max(0, free_.load()); }

  // Waits for a core, in the order of asking. After `timeout` it goes ahead without one, and keeps
  // its place in the queue: brief work then need not wait for long work, and delays nobody. It also
  // goes ahead once `give_up` says so.
  [[nodiscard]] Turn Take(std::chrono::milliseconds timeout = kForever, const GiveUp& give_up = {});

  // For long work to call now and then: if anybody lacks a core, it waits at the end of the queue.
  void Yield(Turn& turn, const GiveUp& give_up = {});
  // The same, on a thread that helps ParallelFor and has been in one call of its body for `slice`.
  void YieldAsHelper(std::chrono::milliseconds slice, const GiveUp& give_up);

  // Calls `body` for each of 0 to count - 1, on the calling thread, which should have a turn, and
  // on any cores that nobody else asks for meanwhile. Once a call throws, it begins no more, waits
  // for the others, and throws that. While only others still work, it calls `idle` now and then.
  void ParallelFor(
      std::size_t count, const std::function<void(std::size_t)>& body,
      const std::function<void()>& idle = [] {});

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
