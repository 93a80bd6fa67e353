#pragma once

#include "kernels/cpu/rows.h"

namespace sluice::cpu {

// A tile with the halo that a window needs.
template <class T>
class Patch {
 public:
  Patch(const Source& image, const Sampling& sampling, const Footprint& window, const Rect& tile)
      : width_(tile.width + window.width - 1),
        height_(tile.height + window.height - 1),
        pitch_(static_cast<std::ptrdiff_t>(FloatRows::Pitch(Samples(width_, image.shape)))) {
    image.checkpoint.FillWithZeros(samples_, height_ * pitch_);
    for (int y = 0; y < height_; ++y) {
      LoadRow(image, sampling, tile.x - window.width / 2, tile.y - window.height / 2 + y, width_,
              row(y));
    }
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
