#pragma once

#include <cmath>
#include <numbers>

#include "kernels/cuda/device/samples.cuh"
#include "kernels/cuda/nonlinear/forms.h"

// The arithmetic that windows.cu and large_windows.cu share.
namespace sluice::cuda {

// A NaN wins, and stays.
__device__ __forceinline__ float MoreExtreme(float best, float value, bool maximum) {
  return isnan(value) || (maximum ? value > best : value < best) ? value : best;
}

// The result for the `present` samples that are not NaN, in a window of `all`.
template <class KeyWithRank>
__device__ __forceinline__ float MedianOf(const Keys& keys, int present, int all,
                                          const Ranking& ranking, KeyWithRank key_with_rank) {
  float median = kNaN;
  if (ranking.Gives(present, all)) {
    const int lower = ranking.Lower(present);
    const int upper = ranking.Upper(present);
#pragma unroll 1
    for (int rank = lower; rank <= upper; ++rank) {
      const float value = keys.Value(key_with_rank(rank));
      median = rank == lower ? value : median / 2 + value / 2;
    }
  }
  return median;
}

// A weight is 2 to the power of -(r * space)^2 - (d * color)^2.
struct Falloff {
  float space;
  float color;
};

// One instruction, where exp2f takes four for the sake of weights too small to matter.
__device__ __forceinline__ float PowerOfTwo(float exponent) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(exponent));
  return exponent;
}

inline Falloff FalloffOf(const Bilateral& bilateral) {
  const auto factor = static_cast<float>(std::sqrt(std::numbers::log2e / 2));
  return {factor / bilateral.sigma_space, factor / bilateral.sigma_color};
}

// For windows of which one thread cannot read all in the time of a piece.
Launch PrepareLargeExtremum(const Extremum& extremum, const PassBatch& batch, Workspace& workspace);
Launch PrepareLargeMedian(const Median& median, const PassBatch& batch, Workspace& workspace);
Launch PrepareLargeBilateral(const Bilateral& bilateral, const PassBatch& batch,
                             Workspace& workspace);

}  // namespace sluice::cuda
