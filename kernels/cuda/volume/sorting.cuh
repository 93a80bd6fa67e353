#pragma once

#include <cstddef>
#include <cuda/std/array>

// Batcher's odd-even networks, in a thread's registers. The compiler drops the comparisons whose
// results nothing reads.
namespace sluice::cuda {

template <class T, std::size_t kCount>
using Registers = ::cuda::std::array<T, kCount>;

template <std::size_t kFirst, class T, std::size_t kCount>
__device__ __forceinline__ auto EveryOther(const Registers<T, kCount>& all) {
  Registers<T, (kCount + 1 - kFirst) / 2> part;
#pragma unroll
  for (std::size_t i = kFirst; i < kCount; i += 2) part[i / 2] = all[i];
  return part;
}

template <class T, std::size_t kOne, std::size_t kOther>
__device__ __forceinline__ Registers<T, kOne + kOther> Merged(const Registers<T, kOne>& one,
                                                              const Registers<T, kOther>& other) {
  if constexpr (kOne == 0) {
    return other;
  } else if constexpr (kOther == 0) {
    return one;
  } else if constexpr (kOne + kOther == 2) {
    return {min(one[0], other[0]), max(one[0], other[0])};
  } else {
    const auto even = Merged(EveryOther<0>(one), EveryOther<0>(other));
    const auto odd = Merged(EveryOther<1>(one), EveryOther<1>(other));
    Registers<T, kOne + kOther> all{even[0]};
#pragma unroll
    for (std::size_t i = 0; 2 * i + 1 < all.size(); ++i) {
      if (i < odd.size() && i + 1 < even.size()) {
        all[2 * i + 1] = min(odd[i], even[i + 1]);
        all[2 * i + 2] = max(odd[i], even[i + 1]);
      } else {
        all[2 * i + 1] = i < odd.size() ? odd[i] : even[i + 1];
      }
    }
    return all;
  }
}

template <class T, std::size_t kCount>
__device__ __forceinline__ Registers<T, kCount> InOrderOfValue(const Registers<T, kCount>& values) {
  if constexpr (kCount == 1) {
    return values;
  } else {
    return Merged(InOrderOfValue(EveryOther<0>(values)), InOrderOfValue(EveryOther<1>(values)));
  }
}

}  // namespace sluice::cuda
