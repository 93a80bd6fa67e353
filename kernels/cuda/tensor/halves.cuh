#pragma once

#include "kernels/cuda/tensor/mma.cuh"

// Pairs of integer samples from shared memory, as halves. An integer under 1,024 is a denormal half
// as it stands, so one multiplication converts two. Times kUnit, a half is the sample again.
namespace sluice::cuda {

// What a warp needs to know of its channel.
struct HalvesSource {
  bool is_signed;
  int to_alpha;  // In bytes.
};

namespace detail {

template <class T>
__device__ __forceinline__ unsigned SampleAt(const std::byte* place) {
  return *reinterpret_cast<const T*>(place);
}

__device__ __forceinline__ __half2 TwoBytes(const std::byte* first, const std::byte* second) {
  return HalvesOf(SampleAt<std::uint8_t>(second) * 65536 + SampleAt<std::uint8_t>(first));
}

__device__ __forceinline__ __half2 Both(float value) { return __float2half2_rn(value); }

}  // namespace detail

struct ByteHalves {
  using Sample = std::uint8_t;
  static constexpr int kUsualChannels = 3;
  static constexpr bool kHasLow = false;
  static constexpr bool kWeighted = false;
  static constexpr double kUnit = 0x1p9;
  static constexpr float kGainOfSums = 1;

  static __device__ __forceinline__ SplitPair Read(const std::byte* first, const std::byte* second,
                                                   HalvesSource /*source*/) {
    return {BitsOf(__hmul2(detail::TwoBytes(first, second), detail::Both(0x1p15F))), 0};
  }
};

struct ShortHalves {
  using Sample = std::uint16_t;
  static constexpr int kUsualChannels = 1;
  static constexpr bool kHasLow = true;
  static constexpr bool kWeighted = false;
  static constexpr double kUnit = 0x1p17;
  static constexpr float kGainOfSums = 1;

  static __device__ __forceinline__ SplitPair Read(const std::byte* first, const std::byte* second,
                                                   HalvesSource source) {
    const unsigned one = detail::SampleAt<std::uint16_t>(first);
    const unsigned other = detail::SampleAt<std::uint16_t>(second);
    const unsigned upper_bytes =
        __byte_perm(one, other, 0x6521) ^ (source.is_signed ? 0x800080 : 0);
    const __half2 upper = __hfma2(HalvesOf(upper_bytes), detail::Both(0x1p15F),
                                  detail::Both(source.is_signed ? -0.25F : 0));
    const __half2 lower = HalvesOf(__byte_perm(one, other, 0x6420));
    const __half2 high = __hfma2(lower, detail::Both(0x1p7F), upper);
    return {BitsOf(high), BitsOf(__hfma2(lower, detail::Both(0x1p7F), __hsub2(upper, high)))};
  }
};

// Colour times alpha. Alpha itself is times kOpaque, so that it keeps as many bits.
struct WeightedByteHalves {
  using Sample = std::uint8_t;
  static constexpr int kUsualChannels = 4;
  static constexpr bool kHasLow = true;
  static constexpr bool kWeighted = true;
  static constexpr double kUnit = 0x1p18;
  static constexpr float kGainOfSums = 1;
  static constexpr float kOpaque = 0x1p8F;

  static __device__ __forceinline__ SplitPair Read(const std::byte* first, const std::byte* second,
                                                   HalvesSource source) {
    const bool is_alpha = source.to_alpha == 0;
    const __half2 sample = __hmul2(detail::TwoBytes(first, second), detail::Both(0x1p15F));
    const __half2 alpha =
        __hfma2(detail::TwoBytes(first + source.to_alpha, second + source.to_alpha),
                detail::Both(is_alpha ? 0 : 0x1p15F), detail::Both(is_alpha ? 0.5F : 0));
    const __half2 high = __hmul2(sample, alpha);
    return {BitsOf(high), BitsOf(__hfma2(sample, alpha, __hneg2(high)))};
  }
};

// These products need all of a half's range, so their sums must be scaled down to fit it.
struct WeightedShortHalves {
  using Sample = std::uint16_t;
  static constexpr int kUsualChannels = 0;
  static constexpr bool kHasLow = true;
  static constexpr bool kWeighted = true;
  static constexpr double kUnit = 0x1p17;
  static constexpr float kGainOfSums = 0x1p-15F;
  static constexpr float kOpaque = 0x1p16F;

  static __device__ __forceinline__ SplitPair Read(const std::byte* first, const std::byte* second,
                                                   HalvesSource source) {
    const auto product = [&](const std::byte* place) {
      const unsigned alpha = source.to_alpha == 0
                                 ? static_cast<unsigned>(kOpaque)
                                 : detail::SampleAt<std::uint16_t>(place + source.to_alpha);
      return static_cast<float>(detail::SampleAt<std::uint16_t>(place) * alpha) * 0x1p-17F;
    };
    return Split(product(first), product(second));
  }
};

}  // namespace sluice::cuda
