// A thread for each segment of a JPEG scan. The walk is a chain of dependent loads, so the kernel
// takes as long as one segment, and leaves nearly all of the GPU to other work.

#include "codecs/jpeg/gpu/segment_walk.h"
#include "kernels/cuda/runtime/runtime.h"

namespace sluice::codecs {
namespace {

constexpr unsigned kThreads = 128;

__global__ void __launch_bounds__(kThreads)
    WalkKernel(const ScanCodes* codes, const std::uint32_t* __restrict__ words,
               const ScanSegment* segments, unsigned count, McuRun* runs) {
  constexpr unsigned kWords = sizeof(ScanCodes) / sizeof(std::uint32_t);
  __shared__ std::uint32_t shared_codes[kWords];
#pragma unroll 16
  for (unsigned i = threadIdx.x; i < kWords; i += kThreads) {
    shared_codes[i] = reinterpret_cast<const std::uint32_t*>(codes)[i];
  }
  // Brings the block's words into the L1 cache at once. Each miss in the walk would stall a warp.
  const unsigned first = blockIdx.x * kThreads;
  const unsigned end = segments[min(first + kThreads, count) - 1].end / 32;
  std::uint32_t touched = 0;
#pragma unroll 16
  for (unsigned i = segments[first].sync_start / 32 + threadIdx.x; i < end; i += kThreads) {
    touched |= words[i];
  }
  __syncthreads_or(static_cast<int>(touched));  // Uses the loads, or they would be dropped.
  const unsigned index = first + threadIdx.x;
  if (index >= count) return;
  runs[index] =
      WalkSegment(*reinterpret_cast<const ScanCodes*>(shared_codes), words, segments[index]);
}

}  // namespace

void QueueSegmentWalk(const ScanCodes* codes, const std::uint32_t* words,
                      std::span<const ScanSegment> segments, McuRun* runs, cudaStream_t stream) {
  const auto count = static_cast<unsigned>(segments.size());
  WalkKernel<<<(count + kThreads - 1) / kThreads, kThreads, 0, stream>>>(
      codes, words, segments.data(), count, runs);
  cuda::Check(cudaGetLastError(), "launching a kernel");
}

}  // namespace sluice::codecs
