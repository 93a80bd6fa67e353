#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <vector>

#include "kernels/cuda/runtime.h"
#include "sluice/report.h"

namespace sluice::cuda {

// Times the stages of one batch after another with CUDA events, which it reuses. For one thread.
class Timeline {
 public:
  explicit Timeline(int device) : device_(device) {}

  // Forgets the last batch.
  void Clear();

  // Times what `queue` puts in `stream`. Returns the event that follows it.
  const Event& Add(Stage stage, cudaStream_t stream, const std::function<void()>& queue);

  // Waits for the stage that was added last, which must end after all others. Polls for `patience`
  // before it sleeps.
  std::vector<Span> Finish(std::chrono::microseconds patience);

 private:
  struct Interval {
    Stage stage;
    cudaStream_t stream;
    const Event* start;
    const Event* end;
  };

  const Event& Mark(cudaStream_t stream);

  int device_;
  std::deque<Event> events_;
  std::size_t events_used_ = 0;
  std::vector<Interval> intervals_;
};

}  // namespace sluice::cuda
