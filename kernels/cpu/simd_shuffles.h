#pragma once

#include <array>
#include <cstddef>

#include "kernels/cpu/simd.h"

// As simd.h, for loops that move samples between the lanes of vectors.
namespace sluice::cpu {

// Between pixels of three or four channels, and a row for each channel. The rows lie `pitch` apart.
void SeparateChannels(const float* pixels, int channels, std::size_t count, std::size_t pitch,
                      float* rows);
void InterleaveChannels(const float* rows, int channels, std::size_t count, std::size_t pitch,
                        float* pixels);

// out[x] = the sum of the three channels of pixel x, each times its weight. It needs no slack.
void MixChannels(const std::byte* pixels, SampleType type, const std::array<float, 3>& weights,
                 std::size_t count, float* out);

// to[x * to_pitch + y] = from[y * from_pitch + x]. It needs no slack.
void Transpose(const float* from, std::size_t from_pitch, std::size_t width, std::size_t height,
               float* to, std::size_t to_pitch);

}  // namespace sluice::cpu
