#pragma once

#include <cstddef>
#include <span>

#include "common/plan/tone.h"

// As simd.h, for the functions of one sample.
namespace sluice::cpu {

// Applies each channel's tone to `count` pixels, in place.
void ApplyToPixels(std::span<const Tone> tones, const float* curves, float* pixels, int count);

// out[i] = table[bytes[i] * channels + i % channels]. It needs no slack.
void LookUpBytes(const std::byte* bytes, int channels, std::size_t count, const float* table,
                 float* out);

}  // namespace sluice::cpu
