#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "kernels/cuda/runtime/runtime.h"
#include "sluice/report.h"

namespace sluice::cuda {

// Tells when on the host's clock a GPU's event fired. The end of a wait for it is too late by the
// time that waking took, so the least late of the recent ones sets the offset. Thread-safe.
class DeviceClock {
 public:
  // `event` has fired. The clock may keep it, and then leaves another in its place.
  Clock::time_point TimeOf(Event& event);

 private:
  std::mutex mutex_;
  Event anchor_;
  Clock::time_point anchor_time_;
};

// Times the stages of one batch after another with CUDA events, which it reuses. For one thread.
class Timeline {
 public:
  Timeline(int device, DeviceClock& clock) : device_(device), clock_(clock) {}

  // Forgets the last batch.
  void Clear();

  // Times what `queue` puts in `stream`. Returns the event that follows it.
  const Event& Add(Stage stage, cudaStream_t stream, const std::function<void()>& queue);

  // Waits for the stage that was added last, which must end after all others. Polls for `timeout`
  // before it sleeps.
  std::vector<Span> Finish(std::chrono::microseconds timeout);

 private:
  struct Interval {
    Stage stage;
    cudaStream_t stream;
    const Event* start;
    const Event* end;
  };

  const Event& Mark(cudaStream_t stream);

  int device_;
  DeviceClock& clock_;
  std::deque<Event> events_;
  std::size_t events_used_ = 0;
  std::vector<Interval> intervals_;
};

}  // namespace sluice::cuda
