#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "common/plan/tone.h"

// As simd.h, for the functions of one sample.
namespace sluice::cpu {

// Applies each channel's tone to `count` pixels, in place.
void ApplyToPixels(std::span<const Tone> tones, const float* curves, float* pixels, int count);

// Multiplies the three rows of colours, which lie `pitch` apart, by a matrix.
void MultiplyColours(const std::array<float, 9>& matrix, float* rows, std::size_t pitch, int count);

// What `apply(pixels, count)` makes of a pixel for each u8 level.
std::vector<float> ByteTable(int channels, const std::function<void(float*, int)>& apply);

// out[i] = table[bytes[i] * channels + i % channels]. It needs no slack.
void LookUpBytes(const std::byte* bytes, int channels, std::size_t count, const float* table,
                 float* out);

}  // namespace sluice::cpu
