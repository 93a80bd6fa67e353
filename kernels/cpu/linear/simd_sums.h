#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/simd.h"

// Weighted sums of rows. They read and write `count` samples, but no fewer than kSlack.
namespace sluice::cpu {

// Each addition can be off by 2^-24 of the sum, so twice this many stay well within 1e-5: a row and
// a column, or one dense kernel. Longer sums are for the caller to cut into parts.
constexpr int kLongestSum = 72;

// out[x] = the sum over i of taps[i] * rows[i][x].
template <class Sample>
void SumDown(std::span<const Sample* const> rows, std::span<const float> taps, std::size_t count,
             float* out);

// out[x] = the sum over j of taps[j] * row[x + j * stride].
void SumAlong(const float* row, std::span<const float> taps, std::size_t stride, std::size_t count,
              float* out, const Prefetch& ahead);

// The same for bytes that are held in words, and an odd count of taps that reads alike from both
// ends. The two samples of a tap add up exactly, so this takes a quarter of the loads, and half the
// additions that round.
void SumAlongSymmetric(const std::uint16_t* row, std::span<const float> taps, std::size_t stride,
                       std::size_t count, float* out, const Prefetch& ahead);

// The output rows that are in registers together, so that one load serves several of them.
constexpr int kRowsAtOnce = 5;

enum class Store : std::uint8_t {
  kFloats,
  kFloatsPastCache,  // Saves reading the output's memory first. Rows must be whole cache lines.
  kBytes,            // Rounded to u8.
};

struct OutputRows {
  std::array<std::byte*, kRowsAtOnce> rows{};
  Store store = Store::kFloats;
};

// A rectangle of a kernel that is stored column after column.
struct Columns {
  const float* taps = nullptr;
  int width = 0;
  int height = 0;
  int pitch = 0;
  // Or null. Then `taps` is one column, and each row is first filtered across with as many of
  // these.
  const float* across = nullptr;
};

constexpr bool HasSmallSeparableLoop(int width, int height) {
  return width == height && (width == 3 || width == 5);
}

// Consecutive taps down one column of a kernel.
struct TapRun {
  static constexpr int kTallest = 4;

  int x = 0;
  int top = 0;
  int height = 0;
  const float* column = nullptr;
};

// As Correlate, for only these taps. The shortest runs come first.
void CorrelateRuns(const float* const* rows, std::span<const TapRun> runs, std::size_t stride,
                   std::size_t count, const OutputRows& out, const Prefetch& ahead);

// out[r][x] = the sum over i and j of taps[j * pitch + i] * rows[r + i][x + j * stride].
void Correlate(const float* const* rows, const Columns& columns, std::size_t stride,
               std::size_t count, const OutputRows& out, const Prefetch& ahead);

constexpr int kSpectraAtOnce = 6;

// For complex numbers, as `count` floats in pairs: out[r][x] = the sum over i of
// taps[i * pitch + x] * rows[r + i][x], of any length. The rows of `out` are a multiple of
// kSpectraAtOnce.
void CorrelateSpectra(std::span<const float* const> rows, const float* taps, std::size_t pitch,
                      std::size_t count, std::span<float* const> out);

}  // namespace sluice::cpu
