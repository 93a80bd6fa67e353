#pragma once

#include <chrono>
#include <mutex>
#include <thread>

namespace sluice {

// Busy-waits with `lock` released, until `done()` or for `timeout`. It never sleeps, not even to
// take the lock again, as waking a thread costs about 0.1 ms.
template <class Done>
void PollUnlocked(std::unique_lock<std::mutex>& lock, std::chrono::microseconds timeout,
                  const Done& done) {
  using std::chrono::steady_clock;
  lock.unlock();
  for (const auto end = steady_clock::now() + timeout; !done() && steady_clock::now() < end;) {
    std::this_thread::yield();
  }
  while (!lock.try_lock()) std::this_thread::yield();
}

}  // namespace sluice
