// A thread for each stretch of a JPEG scan. The walk is a chain of dependent loads, so its time is
// that of one stretch, and it leaves nearly all of the GPU to others.

#include "codecs/jpeg/gpu/segment_walk.h"
#include "kernels/cuda/runtime.h"

namespace sluice::codecs {
namespace {

constexpr unsigned kThreads = 128;

__global__ void __launch_bounds__(kThreads)
    WalkKernel(const ScanCodes* codes, const std::uint32_t* __restrict__ words,
               const Stretch* stretches, unsigned count, Shortcut* shortcuts) {
  constexpr unsigned kWords = sizeof(ScanCodes) / sizeof(std::uint32_t);
  __shared__ std::uint32_t shared_codes[kWords];
#pragma unroll 16
  for (unsigned i = threadIdx.x; i < kWords; i += kThreads) {
    shared_codes[i] = reinterpret_cast<const std::uint32_t*>(codes)[i];
  }
  // Brings the block's words into the L1 cache at once. Each miss in the walk would stall a warp.
  const unsigned first = blockIdx.x * kThreads;
  const unsigned end = stretches[min(first + kThreads, count) - 1].end / 32;
  std::uint32_t touched = 0;
#pragma unroll 16
  for (unsigned i = stretches[first].run_up / 32 + threadIdx.x; i < end; i += kThreads) {
    touched |= words[i];
  }
  __syncthreads_or(static_cast<int>(touched));  // Uses the loads, or they would be dropped.
  const unsigned index = first + threadIdx.x;
  if (index >= count) return;
  shortcuts[index] =
      WalkStretch(*reinterpret_cast<const ScanCodes*>(shared_codes), words, stretches[index]);
}

}  // namespace

void QueueStretchWalk(const ScanCodes* codes, const std::uint32_t* words,
                      std::span<const Stretch> stretches, Shortcut* shortcuts,
                      cudaStream_t stream) {
  const auto count = static_cast<unsigned>(stretches.size());
  WalkKernel<<<(count + kThreads - 1) / kThreads, kThreads, 0, stream>>>(
      codes, words, stretches.data(), count, shortcuts);
  cuda::Check(cudaGetLastError(), "launching a kernel");
}

}  // namespace sluice::codecs
