#pragma once

#include <chrono>
#include <map>

#include "sluice/report.h"

namespace sluice::cli {

// The length of the union of some spans. So a span that a batch's images share counts once, and so
// does time in which lanes overlap. To bound its memory, it forgets the oldest intervals, but not
// their total.
class BusyTime {
 public:
  void Add(const Span& span);

  [[nodiscard]] std::chrono::nanoseconds total() const { return total_; }

 private:
  std::map<Clock::time_point, Clock::time_point> ends_by_start_;  // None overlap.
  std::chrono::nanoseconds total_{};
};

}  // namespace sluice::cli
