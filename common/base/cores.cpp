#include "common/base/cores.h"

#include <oneapi/tbb/info.h>

#include <future>
#include <new>
#include <utility>
#include <vector>

namespace sluice {
namespace {

using CoreClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kCoreAskingPeriod{20};

// Of a thread while it helps ParallelFor.
thread_local Cores::Turn* helper_turn = nullptr;
thread_local CoreClock::time_point helper_since;

}  // namespace

// libuv's count misses a quota under cgroup v1.
int AvailableCores() { return tbb::info::default_concurrency(); }

Cores::Turn Cores::Take(std::chrono::milliseconds timeout, const GiveUp& give_up) {
  std::unique_lock lock(mutex_);
  if (free_ > 0) {
    --free_;
    return Turn(this);
  }
  const std::uint64_t ticket = ++tickets_;
  Waiter waiter;
  queue_[ticket] = &waiter;
  --free_;  // Only now, as that may have thrown.
  const CoreClock::time_point end = CoreClock::now() + timeout;
  for (bool waits = true; waits && !waiter.served;) {
    const auto until = give_up ? std::min(end, CoreClock::now() + kCoreAskingPeriod) : end;
    if (waiter.woken.wait_until(lock, until, [&] { return waiter.served; })) break;
    lock.unlock();
    waits = until < end && !give_up();
    lock.lock();
  }
  if (!waiter.served) queue_[ticket] = nullptr;
  return {this, {ticket}};
}

void Cores::Yield(Turn& turn, const GiveUp& give_up) {
  if (free_ >= 0 || (give_up && give_up())) return;
  turn.reset();
  turn = Take(kForever, give_up);
}

void Cores::YieldAsHelper(std::chrono::milliseconds slice, const GiveUp& give_up) {
  if (helper_turn == nullptr || CoreClock::now() < helper_since + slice) return;
  Yield(*helper_turn, give_up);
  helper_since = CoreClock::now();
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

void Cores::ParallelFor(std::size_t count, const std::function<void(std::size_t)>& body,
                        const std::function<void()>& idle) {
  std::atomic<std::size_t> next = 0;
  std::exception_ptr failure;
  const auto guarded = [&](const auto& call) {
    try {
      call();
    } catch (...) {
      next = count;
      const std::scoped_lock lock(mutex_);
      failure = std::current_exception();
    }
  };
  const auto step = [&] {
    helper_since = CoreClock::now();
    if (const std::size_t index = next++; index < count) guarded([&] { body(index); });
    return next < count;
  };

  std::vector<std::future<void>> helpers;
  const auto recruit = [&] {
    for (std::size_t index = next + 1; index < count; ++index) {
      Turn turn = TakeSpare();
      if (turn == nullptr) return;
      const auto task =
          std::make_shared<std::packaged_task<void()>>([&, turn = std::move(turn)]() mutable {
            helper_turn = &turn;
            while (free_ >= 0 && step()) {
            }
            helper_turn = nullptr;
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
  for (const auto& helper : helpers) {
    while (helper.wait_for(kCoreAskingPeriod) == std::future_status::timeout) guarded(idle);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sluice
