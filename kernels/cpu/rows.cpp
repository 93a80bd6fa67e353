#include "kernels/cpu/rows.h"

#include <algorithm>

#include "kernels/border.h"
#include "kernels/cpu/simd.h"

namespace sluice::cpu {

void LoadRow(ConstImageView image, const Sampling& sampling, int x, int y, int count, float* out) {
  const Shape& shape = image.shape;
  const int source_y = BorderIndex(y, shape.height, sampling.border);
  for (int i = 0; i < count;) {
    const int source_x = BorderIndex(x + i, shape.width, sampling.border);
    const int run =
        x + i == source_x && source_x != kOutside ? std::min(count - i, shape.width - source_x) : 1;
    if (source_x == kOutside || source_y == kOutside) {
      std::fill_n(out + Samples(i, shape), Samples(run, shape), sampling.border_value);
    } else {
      ToFloat(PixelAt(image, source_x, source_y), shape.type, Samples(run, shape),
              out + Samples(i, shape));
    }
    i += run;
  }
  if (!sampling.premultiply) return;
  const int alpha = shape.channels - 1;
  for (float* pixel = out; pixel < out + Samples(count, shape); pixel += shape.channels) {
    for (int c = 0; c < alpha; ++c) pixel[c] *= pixel[alpha];
  }
}

void StoreRow(const float* samples, const Tile& tile, int row, ImageView image) {
  FromFloat(samples, Samples(tile.width, image.shape), image.shape.type,
            PixelAt(image, tile.x, tile.y + row));
}

Patch::Patch(ConstImageView image, const Sampling& sampling, const Footprint& window,
             const Tile& tile)
    : width_(tile.width + window.width - 1),
      height_(tile.height + window.height - 1),
      pitch_(Samples(width_, image.shape) + kSlack),
      floats_(pitch_ * height_) {
  for (int y = 0; y < height_; ++y) {
    LoadRow(image, sampling, tile.x - window.width / 2, tile.y - window.height / 2 + y, width_,
            row(y));
  }
}

std::size_t Patch::Floats(const Footprint& window, const Tile& tile, const Shape& shape) {
  return (Samples(tile.width + window.width - 1, shape) + kSlack) *
         (tile.height + window.height - 1);
}

}  // namespace sluice::cpu
