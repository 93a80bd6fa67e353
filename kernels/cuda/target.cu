#include "kernels/cuda/target.h"

#include <algorithm>
#include <map>

#include "kernels/cuda/linear/fft_plans.h"
#include "kernels/cuda/runtime/runtime.h"

namespace sluice::cuda {
namespace {

// Built as every other kernel is, which may be for an older GPU than the one that runs it.
__global__ void ArchitectureProbe() {}

Target AskDevice() {
  cudaFuncAttributes code{};
  Check(cudaFuncGetAttributes(&code, ArchitectureProbe), "asking about a kernel");
  const int sm = 10 * DeviceAttribute(cudaDevAttrComputeCapabilityMajor) +
                 DeviceAttribute(cudaDevAttrComputeCapabilityMinor);
  const int shared_bytes = DeviceAttribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  return {std::min(sm, code.ptxVersion), static_cast<std::size_t>(shared_bytes), LoadCufft};
}

}  // namespace

Target CurrentTarget() {
  thread_local std::map<int, Target> known;
  const int device = CurrentDevice();
  if (!known.contains(device)) known.emplace(device, AskDevice());
  return known.at(device);
}

}  // namespace sluice::cuda
