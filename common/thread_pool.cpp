#include "common/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <memory>
#include <utility>

namespace sluice {

int AvailableCores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return std::max(1, CPU_COUNT(&allowed));
}

ThreadPool::ThreadPool(int threads) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { Work(); });
}

void ThreadPool::Post(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    if (stopping_) return;
    tasks_.push_back(std::move(task));
  }
  changed_.notify_one();
}

void ThreadPool::ParallelFor(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) body(index);
  };
  if (count <= 1 || size() <= 1) return work();

  std::vector<std::future<void>> workers;
  for (std::size_t i = 0; i < std::min(count, threads_.size()); ++i) {
    const auto task = std::make_shared<std::packaged_task<void()>>(work);
    workers.push_back(task->get_future());
    Post([task] { (*task)(); });
  }
  // All must end before one may throw, as they use this frame.
  for (const auto& worker : workers) worker.wait();
  for (auto& worker : workers) worker.get();
}

void ThreadPool::Stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) {
    if (thread.joinable()) thread.join();
  }
}

void ThreadPool::Work() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace sluice
