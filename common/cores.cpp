#include "common/cores.h"

#include <oneapi/tbb/info.h>

#include <future>
#include <utility>
#include <vector>

namespace sluice {

// libuv's count misses a quota under cgroup v1.
int AvailableCores() { return tbb::info::default_concurrency(); }

Cores::Turn Cores::Take(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (--free_ < 0) {
    Waiter waiter;
    const auto place = line_.insert(line_.end(), &waiter);
    if (!waiter.woken.wait_for(lock, patience, [&] { return waiter.served; })) line_.erase(place);
  }
  return Turn(this);
}

Cores::Turn Cores::TakeSpare() {
  const std::scoped_lock lock(mutex_);
  if (free_ <= 0) return nullptr;
  --free_;
  return Turn(this);
}

void Cores::Give() {
  const std::scoped_lock lock(mutex_);
  const bool in_debt = free_++ + std::ssize(line_) < 0;
  if (in_debt || line_.empty()) return;
  line_.front()->served = true;
  line_.front()->woken.notify_one();
  line_.pop_front();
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
  for (bool more = true; more; more = step()) recruit();
  for (const auto& helper : helpers) helper.wait();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sluice
