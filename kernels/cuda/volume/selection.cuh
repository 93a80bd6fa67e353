#pragma once

#include "common/plan/ranks.h"

namespace sluice::cuda {

// The key that has `rank` others before it, among those that `for_each(visit)` gives, which lie
// from `low` to `high`. Each round halves that range and shrinks it to the keys that are there, so
// there are seldom many more rounds than the count has bits.
template <class ForEach>
__device__ __forceinline__ unsigned SelectKey(int rank, unsigned low, unsigned high,
                                              const ForEach& for_each) {
  while (low < high) {
    const unsigned middle = low + (high - low) / 2;
    int count = 0;
    unsigned below = low;
    unsigned above = high;
    for_each([&](unsigned key) {
      if (key <= middle) {
        ++count;
        below = max(below, key);
      } else {
        above = min(above, key);
      }
    });
    if (count > rank) {
      high = below;
    } else {
      low = above;
    }
  }
  return low;
}

// A window's result from its `all` keys, which may be NaN.
template <class ForEach>
__device__ __forceinline__ float RankKeys(const Ranking& ranking, const Keys& keys, int all,
                                          const ForEach& for_each) {
  int present = 0;
  unsigned low = Keys::kOfNaN;
  unsigned high = 0;
  for_each([&](unsigned key) {
    if (key == Keys::kOfNaN) return;
    ++present;
    low = min(low, key);
    high = max(high, key);
  });
  if (!ranking.Gives(present, all)) return kNaN;
  const int upper = ranking.Upper(present);
  float result = 0;
#pragma unroll 1
  for (int rank = ranking.Lower(present); rank <= upper; ++rank) {
    const float value = keys.Value(
        SelectKey(rank, rank == present - 1 ? high : low, rank == 0 ? low : high, for_each));
    result = rank == ranking.Lower(present) || value == result ? value : result / 2 + value / 2;
  }
  return result;
}

}  // namespace sluice::cuda
