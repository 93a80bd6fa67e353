#include "client/cli/report/busy_time.h"

#include <algorithm>
#include <iterator>

namespace sluice::cli {
namespace {

// Spans arrive out of order by at most the number of images in flight, which is far fewer than
// this.
constexpr std::size_t kRememberedSpans = 4096;

}  // namespace

void BusyTime::Add(const Span& span) {
  Clock::time_point start = span.start;
  Clock::time_point end = span.start + span.duration;
  auto other = ends_by_start_.upper_bound(start);
  if (other != ends_by_start_.begin() && std::prev(other)->second >= start) --other;
  for (; other != ends_by_start_.end() && other->first <= end;
       other = ends_by_start_.erase(other)) {
    start = std::min(start, other->first);
    end = std::max(end, other->second);
    total_ -= other->second - other->first;
  }
  ends_by_start_.emplace(start, end);
  total_ += end - start;
  if (ends_by_start_.size() > kRememberedSpans) ends_by_start_.erase(ends_by_start_.begin());
}

}  // namespace sluice::cli
