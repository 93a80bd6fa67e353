#pragma once

#include <cstddef>
#include <span>

#include "common/plan/window.h"
#include "kernels/cpu/simd.h"

namespace sluice::cpu {

constexpr bool IsSmallDisk(const Footprint& window) {
  return window.round && window.width == window.height && window.width >= 3 && window.width <= 7;
}

// out[i][x] = the extremum of the disk whose bounds begin at rows[i][x], and whose columns lie
// `stride` apart. It reads and writes `count` samples, but no fewer than kSlack. Where a sample may
// be a NaN it returns false, and `out` is of no use.
template <class T>
bool SmallDiskExtrema(int radius, bool maximum, std::span<const T* const> rows, std::size_t stride,
                      std::size_t count, std::span<T* const> out, const Prefetch& ahead);

}  // namespace sluice::cpu
