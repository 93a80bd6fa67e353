#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/simd.h"

namespace sluice::cpu {

// A separable kernel of 3x3 or 5x5, whose row is whole numbers that read alike from both ends, or
// alike but for their sign.
struct ByteTaps {
  int side = 3;
  std::array<std::int16_t, 3> across{};  // From the middle to the right.
  bool odd = false;                      // Those on the left have the other sign.
  std::array<float, 5> down{};
};

// Correlates rows of u8 into those of `out`, rounded. No sum may pass 31 bits. It reads and writes
// `count` samples, but no fewer than kSlack.
void CorrelateBytes(const ByteTaps& taps, std::span<const std::uint8_t* const> rows,
                    std::size_t stride, std::size_t count, std::span<std::uint8_t* const> out,
                    const Prefetch& ahead);

}  // namespace sluice::cpu
