#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

namespace sluice::cli {

// A logarithmic histogram, which holds any number of durations in bounded memory. The mean and the
// largest are exact, and other quantiles are within 1%.
class Histogram {
 public:
  using Seconds = std::chrono::duration<double>;

  void Add(std::chrono::nanoseconds duration);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] Seconds sum() const { return sum_; }

  // These need count() > 0.
  [[nodiscard]] Seconds Mean() const { return sum_ / count_; }
  [[nodiscard]] Seconds Quantile(double fraction) const;

  // The middle and the count of each bucket that is not empty, from the shortest.
  [[nodiscard]] std::vector<std::pair<Seconds, std::uint64_t>> Buckets() const;

 private:
  std::map<long, std::uint64_t> buckets_;  // Counts, by the duration's rounded logarithm.
  std::uint64_t count_ = 0;
  Seconds sum_{};
  Seconds largest_{};
};

constexpr double Milliseconds(Histogram::Seconds time) { return time.count() * 1e3; }

}  // namespace sluice::cli
