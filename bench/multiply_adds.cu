#include "bench/rates.h"
#include "kernels/cuda/runtime/runtime.h"

namespace sluice::bench {
namespace {

constexpr int kThreads = 256;
constexpr int kBlocksForEachSm = 64;
constexpr int kChains = 16;
constexpr int kUnrolled = 64;
constexpr int kRounds = 8;

__global__ void MultiplyAddKernel(float* sink, float factor) {
  float sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = static_cast<float>(threadIdx.x + i);
#pragma unroll 1
  for (int round = 0; round < kRounds; ++round) {
#pragma unroll
    for (int i = 0; i < kUnrolled * kChains; ++i) {
      sums[i % kChains] = fmaf(sums[i % kChains], factor, sums[i % kChains]);
    }
  }
  float total = 0;
  for (const float sum : sums) total += sum;
  if (total < 0) *sink = total;  // Never, but the compiler cannot know.
}

}  // namespace

double QueueMultiplyAdds(float* sink, cudaStream_t stream) {
  const int blocks = kBlocksForEachSm * cuda::DeviceAttribute(cudaDevAttrMultiProcessorCount);
  MultiplyAddKernel<<<blocks, kThreads, 0, stream>>>(sink, 1e-4F);
  cuda::Check(cudaGetLastError(), "launching a kernel");
  return static_cast<double>(blocks) * kThreads * kRounds * kUnrolled * kChains;
}

}  // namespace sluice::bench
