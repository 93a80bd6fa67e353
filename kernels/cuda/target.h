#pragma once

#include <cstddef>

#include "kernels/cuda/runtime/attributes.h"
#include "sluice/status.h"

namespace sluice::cuda {

// All that the choice of a kernel knows of the machine.
struct Target {
  int sm = 75;                          // The GPU's architecture, or the code's if that is older.
  std::size_t shared_bytes = 64 << 10;  // The most that a block can have.
  // Asked only when a transform would be chosen, as loading cuFFT is slow.
  Status (*load_cufft)() = [] { return Status{}; };
};

// Of the GPU that this thread's calls go to, which has these attributes.
Target CurrentTarget(const DeviceAttributes& device = CurrentAttributes());

}  // namespace sluice::cuda
