#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "server/pipeline/batcher.h"

namespace sluice::server {

// The threads that serve one batcher. Whenever all of them are in slow batches, there is one more.
// Such a spare worker serves only the streams that have no slow batch, so one stream's slow work
// neither holds up another's nor multiplies the threads. Thread-safe.
class Workers {
 public:
  // One worker's time on one batch.
  class Shift {
   public:
    Shift(Workers& workers, const ImageTask& first)
        : workers_(workers), stream_(first.request.stream) {}
    Shift(const Shift&) = delete;
    Shift& operator=(const Shift&) = delete;
    ~Shift();

    // For the work to call now and then, on any thread.
    void OnProgress() noexcept;
    [[nodiscard]] bool slow() const { return slow_; }

   private:
    Workers& workers_;
    std::uint64_t stream_;
    Clock::time_point start_ = Clock::now();
    std::atomic<bool> slow_ = false;
  };

  // Borrows `batcher`.
  explicit Workers(Batcher& batcher) : batcher_(batcher) {}
  ~Workers() { Stop(); }

  // Each thread calls `serve` with its number. Those from `regular` on are spare.
  void Start(int regular, std::function<void(int worker)> serve);
  // Closes the batcher, and waits for the batches in progress.
  void Stop();

  [[nodiscard]] bool IsSpare(int worker) const { return worker >= regular_; }
  // As Batcher::Take.
  std::vector<TaskPtr> Take(int worker, const BatchRule& rule = {},
                            std::chrono::microseconds timeout = {}) noexcept;

 private:
  void GrowTo(std::size_t count);

  Batcher& batcher_;
  int regular_ = 0;
  std::function<void(int)> serve_;
  std::mutex mutex_;
  std::vector<std::jthread> threads_;
  bool stopped_ = false;
};

}  // namespace sluice::server
