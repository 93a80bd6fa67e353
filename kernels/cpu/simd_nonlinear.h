#pragma once

#include <cstddef>
#include <span>

// As simd.h, for the non-linear filters. Buffers need its kSlack.
namespace sluice::cpu {

// values = the greater, or the lesser, of values and others, or NaN where either is. `others` may
// lie further on in `values`. It may change samples beyond the last.
void KeepExtreme(float* values, const float* others, std::size_t count, bool maximum);

// out[x] = the median of rows[i][x + j * stride] in a square of 3 or 5, or NaN where one is.
void SmallMedian(std::span<const float* const> rows, std::size_t stride, std::size_t count,
                 float* out);

// A weight is e to the power of -(r * space)^2 - (d * color)^2: see Bilateral.
struct BilateralRow {
  std::span<const int> reaches;
  std::ptrdiff_t row_pitch = 0;
  std::ptrdiff_t channel_pitch = 0;
  int channels = 1;  // Or 3.
  float space = 1;
  float color = 1;
  bool skips_nan = false;
};
// Channels are written count + kSlack apart.
void SmoothBilaterally(const BilateralRow& row, const float* centres, std::size_t count,
                       float* out);

}  // namespace sluice::cpu
