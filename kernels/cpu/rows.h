#pragma once

#include <hwy/aligned_allocator.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/plan/epilogue.h"
#include "common/plan/window.h"
#include "kernels/cpu/simd.h"
#include "kernels/cpu/tile.h"

// Reading and writing rows of an image, as floats or as they are.
namespace sluice::cpu {

// Rows of zeros that start on cache lines, each with kSlack to spare.
template <class T>
class Rows {
 public:
  Rows(int rows, std::size_t samples) : pitch_(Pitch(samples)), samples_(rows * pitch_) {}
  // For as many rows as a window has.
  Rows(int rows, std::size_t samples, Checkpoint& checkpoint) : pitch_(Pitch(samples)) {
    checkpoint.FillWithZeros(samples_, rows * pitch_);
  }

  // An odd number of cache lines, so that rows do not compete for the same sets of the cache.
  static constexpr std::size_t Pitch(std::size_t samples) {
    constexpr std::size_t kLine = kCacheLine / sizeof(T);
    return (DivideUp(samples + kSlack, kLine) | 1) * kLine;
  }

  T* operator[](int row) { return samples_.data() + row * pitch_; }
  const T* operator[](int row) const { return samples_.data() + row * pitch_; }
  [[nodiscard]] std::size_t pitch() const { return pitch_; }
  [[nodiscard]] std::vector<T*> Pointers() {
    std::vector<T*> rows;
    for (std::size_t at = 0; at < samples_.size(); at += pitch_) rows.push_back(&samples_[at]);
    return rows;
  }

 private:
  std::size_t pitch_;
  hwy::AlignedVector<T> samples_;
};

using FloatRows = Rows<float>;

// What a checkpoint is to count for this many operations, in vectors, on each of a row's samples.
constexpr std::size_t StepsFor(std::size_t operations, std::size_t samples) {
  return operations * (samples / 16 + 4);
}

// Some rows from (x, y), as far as they are held.
Prefetch RowsAt(const Source& image, int x, int y, int rows);

// Reads `count` pixels from (x, y), any of which may be outside the image, times `gain`.
void LoadRow(const Source& image, const Sampling& sampling, int x, int y, int count, float* out,
             float gain = 1);

// Whether a row can be read without floats: nothing is premultiplied, and the type holds the
// border.
bool LoadsExactly(const Sampling& sampling, SampleType type);
// These three need that. The first is for u8, and the second writes the image's own type.
void LoadWords(const Source& image, const Sampling& sampling, int x, int y, int count,
               std::uint16_t* out);
void LoadSamples(const Source& image, const Sampling& sampling, int x, int y, int count,
                 std::byte* out);
// Returns whether there is a NaN.
bool LoadKeys(const Source& image, const Sampling& sampling, int x, int y, int count,
              std::byte* out);

void StoreRow(const float* samples, const Rect& tile, int row, const Target& image);

// Applies the epilogue to a row of values, in place, and stores it. `input` is read only where the
// epilogue says so.
void FinishRow(const Epilogue& epilogue, float* values, const float* input, const Rect& tile,
               int row, const Target& image);

}  // namespace sluice::cpu
