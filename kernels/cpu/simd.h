#pragma once

#include <cstddef>
#include <cstdint>

#include "common/plan/point_functions.h"

// Loops over a row of samples, built for each instruction set and chosen at run time.
namespace sluice::cpu {

// Float buffers passed to these must have room for this many samples beyond their last.
constexpr std::size_t kSlack = 128;

void ToFloat(const std::byte* samples, SampleType type, std::size_t count, float* out);

void ToWords(const std::byte* bytes, std::size_t count, std::uint16_t* out);

// Rounds half to even and saturates. NaN becomes zero in an integer.
void FromFloat(const float* values, std::size_t count, SampleType type, std::byte* out);

// values = values * gain + input * input_gain + offset. A null `input` is left out.
void Combine(float* values, float gain, const float* input, float input_gain, float offset,
             std::size_t count);

// out = function(a, b), or its absolute value. `out` overlaps neither input.
void ApplyToEach(const point::Function& function, bool absolute, const float* a, const float* b,
                 std::size_t count, float* out);

// Whether no value is NaN, or further than `limit` from zero.
bool AllWithin(const float* values, std::size_t count, float limit);

// The floats in a vector.
int FloatLanes();

// The instruction set in use, such as "AVX2".
const char* TargetName();

}  // namespace sluice::cpu
