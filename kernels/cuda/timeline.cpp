#include "kernels/cuda/timeline.h"

#include <nvtx3/nvtx3.hpp>

#include "common/names.h"

namespace sluice::cuda {
namespace {

std::chrono::nanoseconds Between(const Event& earlier, const Event& later) {
  return std::chrono::round<std::chrono::nanoseconds>(
      std::chrono::duration<double, std::milli>(later.MillisecondsSince(earlier)));
}

}  // namespace

void Timeline::Clear() {
  events_used_ = 0;
  intervals_.clear();
}

const Event& Timeline::Mark(cudaStream_t stream) {
  if (events_used_ == events_.size()) events_.emplace_back();
  Event& event = events_[events_used_++];
  event.Record(stream);
  return event;
}

const Event& Timeline::Add(Stage stage, cudaStream_t stream, const std::function<void()>& queue) {
  const nvtx3::scoped_range range(Name(stage));
  const bool follows = !intervals_.empty() && intervals_.back().stream == stream;
  const Event& start = follows ? *intervals_.back().end : Mark(stream);
  queue();
  return *intervals_.emplace_back(stage, stream, &start, &Mark(stream)).end;
}

std::vector<Span> Timeline::Finish(std::chrono::microseconds patience) {
  const Event& last = *intervals_.back().end;
  for (const auto deadline = Clock::now() + patience; Clock::now() < deadline && !last.Done();) {
  }
  last.Wait();

  // The GPU gives durations; the end of the wait ties them to the host's clock.
  const Clock::time_point end = Clock::now();
  std::vector<Span> spans;
  spans.reserve(intervals_.size());
  for (const Interval& interval : intervals_) {
    spans.push_back({.stage = interval.stage,
                     .start = end - Between(*interval.start, last),
                     .duration = Between(*interval.start, *interval.end),
                     .device = device_});
  }
  return spans;
}

}  // namespace sluice::cuda
