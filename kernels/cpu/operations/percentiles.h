#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "common/operations/percentiles.h"
#include "kernels/cpu/measures.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

constexpr int kMostDigitBits = 16;

inline Tiling TilingOf(const Percentiles& /*percentiles*/, const Shape& output) {
  return TableTiling(output,
                     sizeof(std::uint64_t) * Percentiles::Search::kSought << kMostDigitBits);
}

inline TileWriter PrepareTiles(const Percentiles& percentiles, const PassSetup& /*setup*/) {
  return [&percentiles](const Operands& images, const Rect& /*tile*/) {
    const Keys keys = KeysOf(images.input.shape.type);
    // A small image is read four times sooner than so many counters are cleared.
    const int digit_bits = images.input.shape.samples() < 1 << kMostDigitBits
                               ? 8
                               : std::min(keys.bits, kMostDigitBits);
    Percentiles::Search search{};
    std::vector<std::uint64_t> counts;
    for (int shift = keys.bits - digit_bits; shift >= 0; shift -= digit_bits) {
      const bool first = counts.empty();
      counts.assign((first ? 1 : Percentiles::Search::kSought) << digit_bits, 0);
      ForEachCounted(images.input, percentiles.counted, [=, all = counts.data()](float sample) {
        const int counter = search.CounterOf(keys.Of(sample), shift, digit_bits);
        if (counter >= 0) ++all[counter];
      });
      if (first) search.Begin(percentiles, counts.data(), digit_bits);
      search.Narrow(counts.data(), shift, digit_bits);
    }
    for (int i = 0; i < 2; ++i) TableRow(images, 0)[i] = search.Result(i, keys);
  };
}

}  // namespace sluice::cpu
