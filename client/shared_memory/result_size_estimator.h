#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <mutex>

#include "sluice/client.h"

namespace sluice::client {

// Estimates the size of the buffer to offer for an image's result. For raw pixels that stay raw the
// size is exact, until a chain has been seen to enlarge an image. Otherwise it is a little more
// than recent results suggest. Thread-safe.
class ResultSizeEstimator {
 public:
  explicit ResultSizeEstimator(const Recipe& recipe)
      : options_(recipe.options), encoding_(recipe.encoding) {}

  [[nodiscard]] std::size_t Estimate(const Input& input) const;
  void Learn(const Input& input, std::size_t result_bytes);

 private:
  struct Sizes {
    double input = 0;
    double result = 0;
  };

  [[nodiscard]] std::optional<std::size_t> ExactSize(const Input& input) const;

  const Options options_;
  const Encoding encoding_;
  std::atomic<bool> enlarges_ = false;
  mutable std::mutex mutex_;
  std::deque<Sizes> recent_;
};

}  // namespace sluice::client
