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

// Numbers that sort as the samples do, with as few bits as their type has. NaN is the last.
struct Keys {
  static constexpr unsigned kOfNaN = 0xffffffff;
  static constexpr unsigned kSign = 0x80000000;

  int bits;
  float least;

  [[nodiscard]] __device__ unsigned Of(float value) const {
    if (bits < 32) return static_cast<unsigned>(value - least);
    const unsigned raw = __float_as_uint(value);
    return isnan(value) ? kOfNaN : raw ^ (raw >= kSign ? 0xffffffff : kSign);
  }
  [[nodiscard]] __device__ float Value(unsigned key) const {
    if (bits < 32) return static_cast<float>(key) + least;
    return __uint_as_float(key ^ (key >= kSign ? kSign : 0xffffffff));
  }
};

inline Keys KeysOf(SampleType type) {
  return {8 * static_cast<int>(SampleBytes(type)), type == SampleType::kI16 ? -32768.0F : 0};
}

// The median of the `present` samples that are not NaN, in a window of `all`.
template <class KeyWithRank>
__device__ __forceinline__ float MedianOf(const Keys& keys, int present, int all, bool skips_nan,
                                          KeyWithRank key_with_rank) {
  float median = kNaN;
  if (present == all || (skips_nan && present > 0)) {
#pragma unroll 1
    for (int rank = (present - 1) / 2; rank <= present / 2; ++rank) {
      const float value = keys.Value(key_with_rank(rank));
      median = rank == (present - 1) / 2 ? value : median / 2 + value / 2;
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
