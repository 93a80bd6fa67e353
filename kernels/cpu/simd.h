#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "common/plan/point_functions.h"

// Loops over a row of samples, built for each instruction set and chosen at run time.
namespace sluice::cpu {

// Buffers passed to these must have room for this many samples beyond their last.
constexpr std::size_t kSlack = 128;

constexpr std::size_t kCacheLine = 64;

// Rows that will be read soon. A loop fetches them as it goes, since memory is idle meanwhile.
struct Prefetch {
  const std::byte* first = nullptr;
  int rows = 0;
  std::size_t pitch = 0;  // In bytes.
  std::size_t sample_bytes = 1;
};

// These two need no slack.
void ToFloat(const std::byte* samples, SampleType type, std::size_t count, float gain, float* out);
void ToWords(const std::byte* bytes, std::size_t count, std::uint16_t* out);

// Rounds half to even and saturates. NaN becomes zero in an integer.
void FromFloat(const float* values, std::size_t count, SampleType type, std::byte* out);

// A key is an unsigned integer of a sample's size, and keys are in the order of their samples. So
// those of u8 and u16 are the samples. Every NaN gets the greatest.
constexpr std::uint32_t kKeyOfNan = ~0U;

constexpr std::uint32_t KeyOfFloat(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
}
// The bits of its sample.
constexpr std::uint32_t BitsOfKey(std::uint32_t key, SampleType type) {
  if (type == SampleType::kF32) return key >> 31 != 0 ? key & ~(1U << 31) : ~key;
  return type == SampleType::kI16 ? key ^ 1U << 15 : key;
}

// Returns whether there is a NaN. It needs no slack.
bool ToKeys(const std::byte* samples, SampleType type, std::size_t count, std::byte* keys);

// out = a - b, saturated. It needs no slack.
void SubtractIntegers(const std::byte* a, const std::byte* b, SampleType type, std::size_t count,
                      std::byte* out);

// values = values * gain + input * input_gain + offset. A null `input` is left out.
void Combine(float* values, float gain, const float* input, float input_gain, float offset,
             std::size_t count);

// out = function(a, b), or its absolute value. `out` overlaps neither input. It needs no slack.
void ApplyToEach(const point::Function& function, bool absolute, const float* a, const float* b,
                 std::size_t count, float* out);

// Whether no value is NaN, or further than `limit` from zero.
bool AllWithin(const float* values, std::size_t count, float limit);

// The floats in a vector.
int FloatLanes();

// The instruction set in use, such as "AVX2".
const char* TargetName();

}  // namespace sluice::cpu
