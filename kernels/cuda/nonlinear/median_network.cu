// Small medians by sorting networks. Each row of a window is sorted once for all the outputs that
// see it, and two outputs, one above the other, merge their common rows once. The compiler drops
// the comparisons that no median depends on.

#include "kernels/cuda/nonlinear/forms.h"
#include "kernels/cuda/nonlinear/network.cuh"

namespace sluice::cuda {
namespace {

template <std::size_t kFirst, std::size_t kStep, std::size_t kCount, std::size_t kAll>
__device__ __forceinline__ Words<kCount> Strided(const Words<kAll>& all) {
  Words<kCount> some{};
  if constexpr (kCount > 0) {
#pragma unroll
    for (std::size_t i = 0; i < kCount; ++i) some[i] = all[kFirst + i * kStep];
  }
  return some;
}

// Batcher's odd-even merge of two sorted lists.
template <class Word, std::size_t kA, std::size_t kB>
__device__ __forceinline__ Words<kA + kB> Merge(const Words<kA>& a, const Words<kB>& b) {
  if constexpr (kA == 0) {
    return b;
  } else if constexpr (kB == 0) {
    return a;
  } else if constexpr (kA == 1 && kB == 1) {
    return {Word::Min(a[0], b[0]), Word::Max(a[0], b[0])};
  } else {
    const auto even = Merge<Word>(Strided<0, 2, (kA + 1) / 2>(a), Strided<0, 2, (kB + 1) / 2>(b));
    const auto odd = Merge<Word>(Strided<1, 2, kA / 2>(a), Strided<1, 2, kB / 2>(b));
    constexpr std::size_t kPairs = (kA + kB - 1) / 2;
    constexpr std::size_t kOdd = kA / 2 + kB / 2;
    constexpr std::size_t kEven = kA + kB - kOdd;
    Words<kA + kB> merged{even[0]};
#pragma unroll
    for (std::size_t i = 0; i < kPairs; ++i) {
      merged[2 * i + 1] = Word::Min(odd[i], even[i + 1]);
      merged[2 * i + 2] = Word::Max(odd[i], even[i + 1]);
    }
    if constexpr (kEven == kOdd) merged[kA + kB - 1] = odd[kOdd - 1];
    if constexpr (kEven == kOdd + 2) merged[kA + kB - 1] = even[kEven - 1];
    return merged;
  }
}

template <class Word, std::size_t kCount>
__device__ __forceinline__ Words<kCount> Sort(const Words<kCount>& words) {
  if constexpr (kCount == 1) {
    return words;
  } else {
    constexpr std::size_t kHalf = kCount / 2;
    return Merge<Word>(Sort<Word>(Strided<0, 1, kHalf>(words)),
                       Sort<Word>(Strided<kHalf, 1, kCount - kHalf>(words)));
  }
}

template <class Word, std::size_t kLists, std::size_t kCount>
__device__ __forceinline__ auto MergeAll(const Words<kCount>* lists) {
  if constexpr (kLists == 1) {
    return lists[0];
  } else {
    return Merge<Word>(MergeAll<Word, kLists - 1>(lists), lists[kLists - 1]);
  }
}

// Only the middle kSize + 1 of the common rows can be the median, and it is then the least of the
// greater ends of each way to take that many from both lists.
template <class Word, std::size_t kSize>
__device__ __forceinline__ unsigned MedianOfMerged(const Words<kSize*(kSize - 1)>& common,
                                                   const Words<kSize>& own) {
  constexpr std::size_t kRank = kSize * kSize / 2;
  unsigned median = common[kRank];
#pragma unroll
  for (std::size_t i = 0; i < kSize; ++i) {
    median = Word::Min(median, Word::Max(own[i], common[kRank - 1 - i]));
  }
  return median;
}

struct Medians {
  template <class Word, int kSize, int kRows>
  static __device__ __forceinline__ Words<kRows> Of(const unsigned* rows, int byte,
                                                    const WordLayout& layout) {
    Words<kSize> sorted[kRows + kSize - 1];
#pragma unroll
    for (int y = 0; y < kRows + kSize - 1; ++y) {
#pragma unroll
      for (int x = 0; x < kSize; ++x) {
        sorted[y][x] = Word::At(rows + y * layout.pitch, byte + x * layout.pixel_bytes);
      }
      sorted[y] = Sort<Word>(sorted[y]);
    }
    Words<2 * kSize> pairs[(kRows + kSize - 3) / 2];
#pragma unroll
    for (int i = 0; i < (kRows + kSize - 3) / 2; ++i) {
      pairs[i] = Merge<Word>(sorted[2 * i + 1], sorted[2 * i + 2]);
    }
    Words<kRows> medians;
#pragma unroll
    for (int y = 0; y < kRows; y += 2) {
      const auto common = MergeAll<Word, kSize / 2>(pairs + y / 2);
      medians[y] = MedianOfMerged<Word, kSize>(common, sorted[y]);
      medians[y + 1] = MedianOfMerged<Word, kSize>(common, sorted[y + kSize]);
    }
    return medians;
  }
};

}  // namespace

Prepare* FindMedianNetwork(const Median& median, const PassBatch& batch) {
  if (median.ranking != Ranking{} || !SuitsNetwork(median.window, batch)) return nullptr;
  if (median.window.width == 3) return PrepareNetwork<Medians, 3, 8>;
  if (median.window.width == 5) return PrepareNetwork<Medians, 5, 8>;
  if (median.window.width == 9) return PrepareNetwork<Medians, 9, 4>;
  return median.window.width == 7 ? PrepareNetwork<Medians, 7, 4> : nullptr;
}

}  // namespace sluice::cuda
