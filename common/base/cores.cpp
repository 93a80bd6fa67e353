#include "common/base/cores.h"

#include <oneapi/tbb/info.h>

#include <future>
#include <new>
#include <utility>
#include <vector>

namespace sluice {

// libuv's count misses a quota under cgroup v1.
int AvailableCores() { return tbb::info::default_concurrency(); }

Cores::Turn Cores::Take(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  if (free_ > 0) {
    --free_;
    return Turn(this);
  }
  const std::uint64_t ticket = ++tickets_;
  Waiter waiter;
  queue_[ticket] = &waiter;
  --free_;  // Only now, as that may have thrown.
  if (!waiter.woken.wait_for(lock, timeout, [&] { return waiter.served; }))
    queue_[ticket] = nullptr;
  return {this, {ticket}};
}

void Cores::Yield(Turn& turn) {
  if (free_ >= 0) return;
  turn.reset();
  turn = Take();
}

Cores::Turn Cores::TakeSpare() {
  const std::scoped_lock lock(mutex_);
  if (free_ <= 0) return nullptr;
  --free_;
  return Turn(this);
}

void Cores::Give(std::uint64_t ticket) {
  const std::scoped_lock lock(mutex_);
  ++free_;
  const bool never_had_one = queue_.erase(ticket) > 0;
  if (never_had_one || queue_.empty()) return;
  if (Waiter* next = queue_.extract(queue_.begin()).mapped()) {
    next->served = true;
    next->woken.notify_one();
  }
}

void Cores::ParallelFor(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::atomic<std::size_t> next = 0;
  std::exception_ptr failure;
  const auto step = [&] {
    const std::size_t index = next++;
    try {
      if (index < count) body(index);
    } catch (...) {
      next = count;
      const std::scoped_lock lock(mutex_);
      failure = std::current_exception();
    }
    return next < count;
  };

  std::vector<std::future<void>> helpers;
  const auto recruit = [&] {
    for (std::size_t index = next + 1; index < count; ++index) {
      Turn turn = TakeSpare();
      if (turn == nullptr) return;
      const auto task =
          std::make_shared<std::packaged_task<void()>>([&, turn = std::move(turn)]() mutable {
            while (free_ >= 0 && step()) {
            }
            turn.reset();
          });
      helpers.push_back(task->get_future());
      helpers_.Post([task] { (*task)(); });
    }
  };
  for (bool more = true; more; more = step()) {
    try {
      recruit();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): fewer helpers will do
    }
  }
  for (const auto& helper : helpers) helper.wait();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sluice
