#pragma once

#include <hwy/aligned_allocator.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/plan/epilogue.h"
#include "common/plan/window.h"
#include "kernels/cpu/tile.h"

// Reading and writing parts of an image, as floats unless u8 can stay narrower.
namespace sluice::cpu {

// Rows of zeros that start on cache lines, each with kSlack to spare.
class FloatRows {
 public:
  FloatRows(int rows, std::size_t samples) : pitch_(Pitch(samples)), floats_(rows * pitch_) {}
  // For as many rows as a window has.
  FloatRows(int rows, std::size_t samples, Checkpoint& checkpoint) : pitch_(Pitch(samples)) {
    checkpoint.FillWithZeros(floats_, rows * pitch_);
  }

  static std::size_t Pitch(std::size_t samples);

  float* operator[](int row) { return floats_.data() + row * pitch_; }
  const float* operator[](int row) const { return floats_.data() + row * pitch_; }
  [[nodiscard]] std::size_t pitch() const { return pitch_; }
  [[nodiscard]] std::vector<float*> Pointers();

 private:
  std::size_t pitch_;
  hwy::AlignedVector<float> floats_;
};

// What a checkpoint is to count for this many operations, in vectors, on each of a row's samples.
constexpr std::size_t StepsFor(std::size_t operations, std::size_t samples) {
  return operations * (samples / 16 + 4);
}

// Reads `count` pixels from (x, y), any of which may be outside the image. `out` needs kSlack.
void LoadRow(const Source& image, const Sampling& sampling, int x, int y, int count, float* out);
// For u8 that is not premultiplied, with a border value that u8 holds.
void LoadRow(const Source& image, const Sampling& sampling, int x, int y, int count,
             std::uint16_t* out);
void LoadRow(const Source& image, const Sampling& sampling, int x, int y, int count,
             std::uint8_t* out);

void StoreRow(const float* samples, const Rect& tile, int row, const Target& image);
// For an image of u8.
void StoreRow(const std::uint8_t* samples, const Rect& tile, int row, const Target& image);

// Applies the epilogue to a row of values, in place, and stores it. `input` is read only where the
// epilogue says so.
void FinishRow(const Epilogue& epilogue, float* values, const float* input, const Rect& tile,
               int row, const Target& image);

}  // namespace sluice::cpu
