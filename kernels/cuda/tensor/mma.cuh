#pragma once

#include <cuda_fp16.h>

#include "kernels/cuda/device/planes.cuh"

// The tensor cores' instructions, from sm_80. A warp multiplies A, of 16 rows, by B, of 8 columns.
// With g = lane / 4 and t = lane % 4, a lane has rows g and g + 8 of A and column g of B, in each
// the t-th word of every 16 bytes. Of the sums it has columns 2t and 2t + 1 of those two rows.
namespace sluice::cuda {

__device__ inline int LaneGroup() { return static_cast<int>(threadIdx.x / 4); }
__device__ inline int LaneInGroup() { return static_cast<int>(threadIdx.x % 4); }

// An A from shared memory. Lanes 0 to 15 point at the first 16 bytes of its rows, and the others at
// the second.
__device__ __forceinline__ uint4 LoadMatrix([[maybe_unused]] unsigned address) {
  uint4 a{};
#if __CUDA_ARCH__ >= 800
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a.x), "=r"(a.y), "=r"(a.z), "=r"(a.w)
               : "r"(address)
               : "memory");
#endif
  return a;
}

// 16 products of halves. The sum is cut off, not rounded, at 2^-24 of its largest term or less.
__device__ __forceinline__ float4 MultiplyAdd([[maybe_unused]] uint4 a, [[maybe_unused]] uint2 b,
                                              float4 sums) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
#endif
  return sums;
}

// Eight of them.
__device__ __forceinline__ float4 MultiplyAdd([[maybe_unused]] uint2 a, [[maybe_unused]] unsigned b,
                                              float4 sums) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
      : "r"(a.x), "r"(a.y), "r"(b));
#endif
  return sums;
}

// 32 products of an unsigned byte and a signed one.
__device__ __forceinline__ int4 MultiplyAdd([[maybe_unused]] uint4 a, [[maybe_unused]] uint2 b,
                                            int4 sums) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums.x), "+r"(sums.y), "+r"(sums.z), "+r"(sums.w)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
#endif
  return sums;
}

__device__ __forceinline__ uint2 FirstHalf(uint4 words) { return {words.x, words.y}; }
__device__ __forceinline__ uint2 SecondHalf(uint4 words) { return {words.z, words.w}; }

// terms * gain + sums, rounded to nearest.
__device__ __forceinline__ float4 AddScaled(float4 terms, float gain, float4 sums) {
  return {fmaf(terms.x, gain, sums.x), fmaf(terms.y, gain, sums.y), fmaf(terms.z, gain, sums.z),
          fmaf(terms.w, gain, sums.w)};
}

__device__ __forceinline__ unsigned BitsOf(const __half2& pair) {
  return reinterpret_cast<const unsigned&>(pair);
}
__device__ __forceinline__ __half2 HalvesOf(unsigned bits) {
  return reinterpret_cast<const __half2&>(bits);
}

// Two numbers, each as the sum of two halves, which hold 22 bits of it.
struct SplitPair {
  unsigned high;
  unsigned low;
};

// Low halves can be kept times this, so that they do not run out of range before the high ones.
constexpr float kLowGain = 0x1p11F;

// The low halves come out times `low_gain`.
__device__ __forceinline__ SplitPair Split(float first, float second, float low_gain = 1) {
  const __half2 high = __floats2half2_rn(first, second);
  return {BitsOf(high), BitsOf(__floats2half2_rn((first - __low2float(high)) * low_gain,
                                                 (second - __high2float(high)) * low_gain))};
}

}  // namespace sluice::cuda
