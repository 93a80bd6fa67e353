#pragma once

#include <cstddef>
#include <span>

#include "sluice/image.h"

// Loops over a row of samples, built for each instruction set and chosen at run time.
namespace sluice::cpu {

// Float buffers passed to these must have room for this many samples beyond their last.
constexpr std::size_t kSlack = 128;

void ToFloat(const std::byte* samples, SampleType type, std::size_t count, float* out);

// Rounds half to even and saturates. NaN becomes zero in an integer.
void FromFloat(const float* values, std::size_t count, SampleType type, std::byte* out);

// out[x] = the sum over i and j of taps[i * width + j] * rows[i][x + j * stride], where `width` is
// the taps for each row.
void WeightedSum(std::span<const float* const> rows, std::span<const float> taps,
                 std::size_t stride, std::size_t count, float* out);

// values = values * gain + input * input_gain + offset. A null `input` is left out.
void Combine(float* values, float gain, const float* input, float input_gain, float offset,
             std::size_t count);

// The instruction set in use, such as "AVX2".
const char* TargetName();

}  // namespace sluice::cpu
