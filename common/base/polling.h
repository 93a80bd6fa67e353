#pragma once

#include <chrono>
#include <mutex>
#include <thread>

namespace sluice {

// Lets go of `lock` until `done()`, or for `patience`. It never sleeps, not even to get the lock
// back, as waking costs about 0.1 ms.
template <class Done>
void PollUnlocked(std::unique_lock<std::mutex>& lock, std::chrono::microseconds patience,
                  const Done& done) {
  using std::chrono::steady_clock;
  lock.unlock();
  for (const auto end = steady_clock::now() + patience; !done() && steady_clock::now() < end;) {
    std::this_thread::yield();
  }
  while (!lock.try_lock()) std::this_thread::yield();
}

}  // namespace sluice
