#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace sluice::cli {

// Limits the number of images in flight, as a counting semaphore does. Thread-safe.
class Throttle {
 public:
  // The limit is `images`. It does not hold for files so short that waking threads would set the
  // pace; those pass until they add up to 128 KiB for each of `images`.
  explicit Throttle(std::size_t images) : enough_(images) {}

  void Acquire(std::size_t bytes) {
    constexpr std::size_t kShortBytes = 128 << 10;
    std::unique_lock lock(mutex_);
    released_.wait(
        lock, [&] { return disabled_ || images_ < enough_ || bytes_ / kShortBytes < enough_; });
    ++images_;
    bytes_ += bytes;
  }

  void Release(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    --images_;
    bytes_ -= bytes;
    released_.notify_all();
  }

  // Lets every present and later Acquire through.
  void Disable() {
    const std::scoped_lock lock(mutex_);
    disabled_ = true;
    released_.notify_all();
  }

 private:
  const std::size_t enough_;
  std::mutex mutex_;
  std::condition_variable released_;
  std::size_t images_ = 0;
  std::size_t bytes_ = 0;
  bool disabled_ = false;
};

}  // namespace sluice::cli
