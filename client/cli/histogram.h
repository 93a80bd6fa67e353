#pragma once

#include <chrono>
#include <cstdint>
#include <map>

namespace sluice::cli {

// Any number of durations in bounded memory. The mean is exact, and quantiles are within 1%.
class Histogram {
 public:
  using Seconds = std::chrono::duration<double>;

  void Add(std::chrono::nanoseconds duration);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] Seconds sum() const { return sum_; }

  // These need count() > 0.
  [[nodiscard]] Seconds Mean() const { return sum_ / count_; }
  [[nodiscard]] Seconds Quantile(double fraction) const;

 private:
  std::map<long, std::uint64_t> buckets_;  // By logarithm.
  std::uint64_t count_ = 0;
  Seconds sum_{};
};

}  // namespace sluice::cli
