#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace sluice::cli {

// Bounds the requests that are in flight, by their number and their bytes. One that is larger
// passes alone. Thread-safe.
class RequestWindow {
 public:
  explicit RequestWindow(int requests) : most_requests_(requests) {}

  void Enter(std::uint64_t bytes) {
    constexpr std::uint64_t kMostBytes = 256 << 20;
    std::unique_lock lock(mutex_);
    left_.wait(lock, [&] {
      return requests_ == 0 || (requests_ < most_requests_ && bytes_ + bytes <= kMostBytes);
    });
    ++requests_;
    bytes_ += bytes;
  }

  void Leave(std::uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    --requests_;
    bytes_ -= bytes;
    left_.notify_all();
  }

  void AwaitEmpty() {
    std::unique_lock lock(mutex_);
    left_.wait(lock, [this] { return requests_ == 0; });
  }

 private:
  const int most_requests_;
  std::mutex mutex_;
  std::condition_variable left_;
  int requests_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace sluice::cli
