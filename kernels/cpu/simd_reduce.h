#pragma once

#include <cstddef>
#include <span>

#include "kernels/cpu/simd.h"

// Sums of floats, and extrema of samples, which are NaN where any is. They read and write `count`
// samples, but no fewer than kSlack.
namespace sluice::cpu {

enum class Reduction { kMinimum, kMaximum, kSum };

// out[x] = the reduction of every rows[i][x], in an order that depends only on their number. `out`
// may be one of the rows only if `count` is a multiple of kSlack.
template <class T>
void Reduce(Reduction reduction, std::span<const T* const> rows, std::size_t count, T* out,
            const Prefetch& ahead = {});

// The same for two windows: all rows but the last, and all but the first. There are three or more.
template <class T>
void ReduceTwo(Reduction reduction, std::span<const T* const> rows, std::size_t count, T* upper,
               T* lower);

}  // namespace sluice::cpu
