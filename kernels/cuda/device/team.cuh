#pragma once

#include "kernels/cuda/device/planes.cuh"

// For outputs with so many inputs that one thread would take too long over them, as a launch cannot
// be cut finer than its blocks. A team is a block whose threads all work on the same output.
namespace sluice::cuda {

constexpr int kTeamThreads = kWarp * kWarp;
constexpr dim3 kTeam(kWarp, kWarp);

// Combines a value from each thread of the team, and gives each the result.
template <class T, class Combine>
__device__ T ReduceInTeam(T value, Combine combine) {
  __shared__ T of_warps[kWarp];
  const auto in_warp = [&](T own) {
    for (int step = kWarp / 2; step > 0; step /= 2) {
      own = combine(own, __shfl_xor_sync(kWholeWarp, own, step));
    }
    return own;
  };
  value = in_warp(value);
  __syncthreads();
  if (threadIdx.x == 0) of_warps[threadIdx.y] = value;
  __syncthreads();
  return in_warp(of_warps[threadIdx.x]);
}

template <class T>
__device__ T SumInTeam(T value) {
  return ReduceInTeam(value, [](T one, T other) { return one + other; });
}

// The sum of the values of the threads before this one.
template <class T>
__device__ T SumBeforeInTeam(T value) {
  __shared__ T of_warps[kWarp];
  T sum = value;
  for (unsigned step = 1; step < kWarp; step *= 2) {
    const T lower = __shfl_up_sync(kWholeWarp, sum, step);
    if (threadIdx.x >= step) sum += lower;
  }
  __syncthreads();
  if (threadIdx.x == kWarp - 1) of_warps[threadIdx.y] = sum;
  __syncthreads();
  for (unsigned warp = 0; warp < threadIdx.y; ++warp) sum += of_warps[warp];
  return sum - value;
}

// This thread's part of `count` things, which the team shares out in order.
__device__ inline Interval ShareOfThread(int count) {
  const int share = DivideUp(count, kTeamThreads);
  const int first = min(static_cast<int>(ThreadIndex()) * share, count);
  return {first, min(share, count - first)};
}

}  // namespace sluice::cuda
