#pragma once

#include <hwy/aligned_allocator.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/operations.h"
#include "kernels/cpu/tile.h"

// Reading and writing parts of an image, as floats unless u8 can stay narrower.
namespace sluice::cpu {

// Rows of zeros that start on cache lines, each with kSlack to spare.
class FloatRows {
 public:
  FloatRows(int rows, std::size_t samples) : pitch_(Pitch(samples)), floats_(rows * pitch_) {}

  static std::size_t Pitch(std::size_t samples);

  float* operator[](int row) { return floats_.data() + row * pitch_; }
  const float* operator[](int row) const { return floats_.data() + row * pitch_; }
  [[nodiscard]] std::size_t pitch() const { return pitch_; }
  [[nodiscard]] std::vector<float*> Pointers();

 private:
  std::size_t pitch_;
  hwy::AlignedVector<float> floats_;
};

// Reads `count` pixels from (x, y), any of which may be outside the image. `out` needs kSlack.
void LoadRow(const Source& image, const Sampling& sampling, int x, int y, int count, float* out);
// For u8 that is not premultiplied, with a border value that u8 holds.
void LoadRow(const Source& image, const Sampling& sampling, int x, int y, int count,
             std::uint16_t* out);
void LoadRow(const Source& image, const Sampling& sampling, int x, int y, int count,
             std::uint8_t* out);

void StoreRow(const float* samples, const Tile& tile, int row, const Target& image);
// For an image of u8.
void StoreRow(const std::uint8_t* samples, const Tile& tile, int row, const Target& image);

// Sets one channel of `out` to that of `in`, times `gain`. For kNoChannel it does nothing.
void KeepChannel(const float* in, int channel, float gain, int channels, std::size_t count,
                 float* out);

// Turns a row of a correlation's sums into output. `spare` is room for a row.
void FinishRow(const Finish& finish, const Operands& images, const Tile& tile, int row, float* sums,
               float* spare);

// A tile with the halo that a window needs.
template <class T>
class Patch {
 public:
  Patch(const Source& image, const Sampling& sampling, const Footprint& window, const Tile& tile)
      : width_(tile.width + window.width - 1),
        height_(tile.height + window.height - 1),
        pitch_(static_cast<std::ptrdiff_t>(FloatRows::Pitch(Samples(width_, image.shape)))),
        samples_(height_ * pitch_) {
    for (int y = 0; y < height_; ++y) {
      LoadRow(image, sampling, tile.x - window.width / 2, tile.y - window.height / 2 + y, width_,
              row(y));
    }
  }

  static std::size_t Bytes(const Footprint& window, const Tile& tile, const Shape& shape) {
    return FloatRows::Pitch(Samples(tile.width + window.width - 1, shape)) *
           (tile.height + window.height - 1) * sizeof(T);
  }

  // Row 0 is the halo's first. Each has kSlack to spare.
  [[nodiscard]] T* row(int y) { return samples_.data() + y * pitch_; }
  [[nodiscard]] std::ptrdiff_t pitch() const { return pitch_; }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }

 private:
  int width_;
  int height_;
  std::ptrdiff_t pitch_;
  hwy::AlignedVector<T> samples_;
};

}  // namespace sluice::cpu
