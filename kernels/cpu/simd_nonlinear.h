#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/checkpoint.h"

// As simd.h, for the non-linear filters. Buffers need its kSlack.
namespace sluice::cpu {

// values = the greater, or the lesser, of values and others, or NaN where either is. `others` may
// lie further on in `values`. It may change samples beyond the last.
void KeepExtreme(float* values, const float* others, std::size_t count, bool maximum);
void KeepExtreme(std::uint8_t* values, const std::uint8_t* others, std::size_t count, bool maximum);

// Of odd sides. Its samples lie `stride` apart in a row, and its rows `pitch`.
struct MedianWindow {
  int width = 1;
  int height = 1;
  std::ptrdiff_t stride = 1;
  std::ptrdiff_t pitch = 0;
};

constexpr bool HasNetwork(int width, int height) {
  return width == height && (width == 3 || width == 5);
}
constexpr bool CountsInBytes(int width, int height) { return width * height <= 255; }

// out[x] = the median of the window that begins at corners[x], or NaN where it has one. The window
// of floats HasNetwork, and that of bytes CountsInBytes.
void Medians(const float* corners, const MedianWindow& window, std::size_t count, float* out);
void Medians(const std::uint8_t* corners, const MedianWindow& window, std::size_t count,
             std::uint8_t* out);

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
void SmoothBilaterally(const BilateralRow& row, const float* centres, std::size_t count, float* out,
                       Checkpoint& checkpoint);

}  // namespace sluice::cpu
