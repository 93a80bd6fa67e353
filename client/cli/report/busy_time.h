#pragma once

#include <chrono>
#include <map>

#include "sluice/report.h"

namespace sluice::cli {

// The time that at least one of some spans covers, so that the span which a batch's images share,
// and those of lanes that overlap, count once. Memory is bounded: it forgets where the oldest lay.
class BusyTime {
 public:
  void Add(const Span& span);

  [[nodiscard]] std::chrono::nanoseconds total() const { return total_; }

 private:
  std::map<Clock::time_point, Clock::time_point> ends_by_start_;  // None overlap.
  std::chrono::nanoseconds total_{};
};

}  // namespace sluice::cli
