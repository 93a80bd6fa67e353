#pragma once

#include <cufft.h>

#include <cstddef>
#include <list>
#include <memory>

#include "kernels/cuda/batch.h"
#include "sluice/status.h"

namespace sluice::cuda {

// Only the first call loads it. Thread-safe.
Status LoadCufft();

// In-place complex transforms of `count` arrays of one size, which lie one after another, on
// the GPU that is current when it is made.
class FftPlan {
 public:
  FftPlan(Extent size, int count);

  [[nodiscard]] bool Is(Extent size, int count) const;
  [[nodiscard]] std::size_t work_bytes() const { return work_bytes_; }

  // The inverse is not divided by the size.
  void Run(float2* data, int direction, std::byte* work, cudaStream_t stream) const;

 private:
  int device_ = CurrentDevice();
  Extent size_;
  int count_;
  cufftHandle handle_ = 0;
  std::shared_ptr<void> owner_;  // The last copy destroys the handle.
  std::size_t work_bytes_ = 0;
};

// The plans that were used last. Making one takes milliseconds. For one thread.
class FftPlans {
 public:
  static constexpr std::size_t kCapacity = 32;

  // cuFFT does not let two threads use a plan at once.
  static FftPlans& OfThisThread();

  // The caller's copy stays good when the plan leaves the cache.
  FftPlan Get(Extent size, int count);

  [[nodiscard]] std::size_t size() const { return plans_.size(); }
  [[nodiscard]] int made() const { return made_; }

 private:
  std::list<FftPlan> plans_;
  int made_ = 0;
};

}  // namespace sluice::cuda
