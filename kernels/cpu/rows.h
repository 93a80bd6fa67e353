#pragma once

#include <cstddef>
#include <vector>

#include "common/operations.h"
#include "kernels/cpu/passes.h"

// Reading and writing parts of an image as floats.
namespace sluice::cpu {

template <class View>
auto* PixelAt(const View& image, int x, int y) {
  const std::size_t pixel = static_cast<std::size_t>(y) * image.shape.width + x;
  return image.data + pixel * image.shape.channels * SampleBytes(image.shape.type);
}

inline std::size_t Samples(int pixels, const Shape& shape) {
  return static_cast<std::size_t>(pixels) * shape.channels;
}

// Reads `count` pixels from (x, y), any of which may be outside the image. `out` needs kSlack.
void LoadRow(ConstImageView image, const Sampling& sampling, int x, int y, int count, float* out);

void StoreRow(const float* samples, const Tile& tile, int row, ImageView image);

// A tile with the halo that a window needs.
class Patch {
 public:
  Patch(ConstImageView image, const Sampling& sampling, const Footprint& window, const Tile& tile);

  static std::size_t Floats(const Footprint& window, const Tile& tile, const Shape& shape);

  // Row 0 is the halo's first. Each has kSlack to spare.
  [[nodiscard]] float* row(int y) { return floats_.data() + y * pitch_; }
  [[nodiscard]] std::ptrdiff_t pitch() const { return pitch_; }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }

 private:
  int width_;
  int height_;
  std::ptrdiff_t pitch_;
  std::vector<float> floats_;
};

}  // namespace sluice::cpu
