#pragma once

#include <algorithm>

#include "common/plan/counted.h"
#include "kernels/cpu/tile_kernel.h"

// What the operations that measure a whole image share.
namespace sluice::cpu {

// One thread writes each row of the table, and allocates so many bytes.
inline Tiling TableTiling(const Shape& table, std::size_t bytes) {
  return {{0, 0, table.width, 1}, [bytes](const Rect& /*tile*/) { return bytes; }, false};
}

inline float* TableRow(const Operands& images, int row) {
  return reinterpret_cast<float*>(images.output.At(0, row));
}

// Calls `visit(pixels, count)` for the stretches of `part`, which may reach into the mirrored
// border.
template <class Visit>
void ForEachStretch(const Source& image, const Rect& part, const Visit& visit) {
  const int at_once = std::max(1, 4096 / image.shape.channels);
  FloatRows row(1, Samples(at_once, image.shape));
  for (int y = part.y; y < part.y + part.height; ++y) {
    for (int x = 0; x < part.width; x += at_once) {
      const int count = std::min(at_once, part.width - x);
      LoadRow(image, {}, part.x + x, y, count, row[0]);
      image.checkpoint.Spend(Samples(count, image.shape));
      visit(row[0], count);
    }
  }
}

template <class Visit>
[[gnu::flatten]] void ForEachCounted(const Source& image, Counted counted, const Visit& visit) {
  const int channels = image.shape.channels;
  ForEachStretch(image, WholeImage(image.shape), [&](const float* pixels, int count) {
    const auto each = [visit, pixels, count, channels](Counted which, int step) {
      for (const float* pixel = pixels; pixel < pixels + std::ptrdiff_t{count} * channels;
           pixel += step) {
        for (int c = 0; c < step; ++c) {
          if (which.Has(pixel[c], c, [pixel](int other) { return pixel[other]; })) visit(pixel[c]);
        }
      }
    };
    // Without alpha, samples need not be told apart.
    counted == Counted{} ? each({}, 1) : each(counted, channels);
  });
}

}  // namespace sluice::cpu
