#pragma once

#include <vector>

#include "common/plan/kernel.h"
#include "kernels/cpu/linear/simd_sums.h"

namespace sluice::cpu {

inline bool TakesTwoPasses(const Kernel& kernel) {
  return kernel.separable() && kernel.width() > 1 && kernel.height() > 1;
}

// For a dense kernel, the taps that multiplying out takes as long as.
double DirectCost(const Kernel& kernel);

// A kernel as DirectCorrelator applies it to its ring.
struct DirectTaps {
  explicit DirectTaps(const Kernel& kernel);
  DirectTaps(const DirectTaps&) = delete;
  DirectTaps& operator=(const DirectTaps&) = delete;

  std::vector<float> columns;  // One after the other; only one for a kernel of two passes.
  std::vector<TapRun> runs;    // Of those, where many are zero, as in a motion blur.
};

}  // namespace sluice::cpu
