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

}  // namespace sluice::cuda
