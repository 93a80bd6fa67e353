#pragma once

#include <cstddef>

#include "kernels/cpu/simd.h"

// Exact sums of integer samples. `Sum` is an unsigned type, in which they wrap around: a difference
// of two is right as long as the result fits. Buffers need kSlack.
namespace sluice::cpu {

// sums[x] += entering[x] - leaving[x]
template <class Sample, class Sum>
void MoveSums(const Sample* entering, const Sample* leaving, std::size_t count, Sum* sums,
              const Prefetch& ahead);

// The pixels of zeros that must stand before the rows below.
constexpr int kBoxMargin = 32;

// A row whose pixels lie `stride` apart, and two more as long, to work in.
template <class Sum>
struct BoxRows {
  const Sum* columns = nullptr;
  Sum* fours = nullptr;
  Sum* totals = nullptr;
  std::size_t stride = 1;
};

// out[x] = scale * the sum over j < width of columns[x + j * stride]. One of 32 bits is signed.
template <class Sum>
void SumRuns(const BoxRows<Sum>& rows, int width, std::size_t count, float scale, float* out);

}  // namespace sluice::cpu
