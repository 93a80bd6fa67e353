#include "kernels/cuda/runtime/timeline.h"

#include <algorithm>
#include <nvtx3/nvtx3.hpp>

#include "common/base/names.h"

namespace sluice::cuda {
namespace {

// The two clocks drift apart by less than this between renewals.
constexpr std::chrono::microseconds kDrift{5};
constexpr std::chrono::milliseconds kAnchorRenewal{50};
constexpr std::chrono::milliseconds kAnchorExpiry{200};

std::chrono::nanoseconds Between(const Event& earlier, const Event& later) {
  return std::chrono::round<std::chrono::nanoseconds>(
      std::chrono::duration<double, std::milli>(later.MillisecondsSince(earlier)));
}

}  // namespace

Clock::time_point DeviceClock::TimeOf(Event& event) {
  const Clock::time_point now = Clock::now();
  const std::scoped_lock lock(mutex_);
  const auto age = now - anchor_time_;
  Clock::time_point time = now;
  if (age < kAnchorExpiry) {
    const Clock::time_point expected = anchor_time_ + Between(anchor_, event);
    if (expected <= now + kDrift && age < kAnchorRenewal) return std::min(expected, now);
    time = std::min(now, expected + kDrift);
  }
  std::swap(anchor_, event);
  return anchor_time_ = time;
}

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

std::vector<Span> Timeline::Finish(std::chrono::microseconds timeout) {
  const Event& last = *intervals_.back().end;
  for (const auto deadline = Clock::now() + timeout; Clock::now() < deadline && !last.Done();) {
  }
  last.Wait();

  std::vector<Span> spans;
  spans.reserve(intervals_.size());
  for (const Interval& interval : intervals_) {
    spans.push_back({.stage = interval.stage,
                     .start = Clock::time_point() - Between(*interval.start, last),
                     .duration = Between(*interval.start, *interval.end),
                     .device = device_});
  }
  const Clock::time_point end = clock_.TimeOf(events_[events_used_ - 1]);
  for (Span& span : spans) span.start += end.time_since_epoch();
  return spans;
}

}  // namespace sluice::cuda
