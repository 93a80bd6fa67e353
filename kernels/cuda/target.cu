#include "kernels/cuda/target.h"

#include <algorithm>
#include <map>

#include "kernels/cuda/linear/fft_plans.h"
#include "kernels/cuda/runtime/runtime.h"

namespace sluice::cuda {
namespace {

// Built as every other kernel is, which may be for an older GPU than the one that runs it.
__global__ void ArchitectureProbe() {}

int ArchitectureOfCode() {
  cudaFuncAttributes code{};
  Check(cudaFuncGetAttributes(&code, ArchitectureProbe), "asking about a kernel");
  return code.ptxVersion;
}

}  // namespace

Target CurrentTarget(const DeviceAttributes& device) {
  thread_local std::map<int, int> known;
  int& code = known[CurrentDevice()];
  if (code == 0) code = ArchitectureOfCode();
  return {std::min(device.sm, code), device.shared_bytes, LoadCufft};
}

}  // namespace sluice::cuda
