#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "server/pipeline/task.h"

namespace sluice::server {

// What a worker takes at once. By default, one task.
struct BatchRule {
  bool (*alike)(const ImageTask& first, const ImageTask& other) = nullptr;
  std::size_t (*bytes)(const ImageTask& task) = [](const ImageTask& task) {
    return task.pixel_bytes();
  };
  std::size_t max_bytes = std::numeric_limits<std::size_t>::max();
  std::size_t max_tasks = std::numeric_limits<std::size_t>::max();
};

// Where tasks wait for a worker. There is no timer: a lone task never waits for company, and
// batches grow by themselves when the workers are busy. Streams get equal shares in bytes, so a
// task does not wait behind another stream's backlog; a stream's own tasks keep their order.
// Thread-safe.
class Batcher {
 public:
  static constexpr std::size_t kSmallTaskBytes = std::size_t{2} << 20;
  static bool IsSmall(const ImageTask& task) {
    return std::max(task.pixel_bytes(), task.request.file.size()) <= kSmallTaskBytes;
  }

  void Add(TaskPtr task);

  // All three wait for a task, leave out those that are cancelled, and are empty after Close. Where
  // memory runs out they try again.
  // The next in line, and those that may go with it. One worker at a time polls for `timeout`
  // before it sleeps.
  std::vector<TaskPtr> Take(const BatchRule& rule = {},
                            std::chrono::microseconds timeout = {}) noexcept;
  // One small task for which no other worker is free.
  std::vector<TaskPtr> TakeSmall() noexcept;
  // While at least `slow_batches` are slow: the next in line whose stream has no slow batch, and
  // those that may go with it.
  std::vector<TaskPtr> TakeBesideSlow(const BatchRule& rule, std::size_t slow_batches) noexcept;

  // A batch of this stream has turned out slow, or such a batch has ended. The first returns how
  // many are slow.
  std::size_t BeginSlow(std::uint64_t stream);
  void EndSlow(std::uint64_t stream) noexcept;

  [[nodiscard]] bool empty();

  void Close();

 private:
  // Self-clocked fair queueing: a task's turn is the bytes that its stream will then have had.
  using Queue = std::multimap<std::uint64_t, TaskPtr>;
  struct StreamShare {
    std::uint64_t last_turn = 0;
    std::size_t tasks = 0;
  };

  std::vector<TaskPtr> Gather(const BatchRule& rule, Queue::iterator start);
  void Poll(std::unique_lock<std::mutex>& lock, std::chrono::microseconds timeout);
  TaskPtr Remove(Queue::iterator place);

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::condition_variable has_small_task_;
  std::condition_variable has_task_beside_slow_;
  Queue queue_;
  std::multiset<std::uint64_t> slow_streams_;
  std::map<std::uint64_t, StreamShare> streams_;
  std::uint64_t turn_ = 0;
  std::size_t idle_workers_ = 0;
  bool has_poller_ = false;
  std::atomic<bool> polling_ = false;  // Until a task is added for that worker.
  bool closed_ = false;
};

// A worker's loop: calls `serve` until that returns false. If memory runs out in it, the tasks that
// it holds end, which tells their recipients, and the worker goes on.
template <class Serve>
void ServeUntilClosed(const Serve& serve) noexcept {
  for (bool open = true; open;) {
    try {
      open = serve();
    } catch (const std::exception&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
}

}  // namespace sluice::server
