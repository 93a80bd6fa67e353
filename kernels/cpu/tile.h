#pragma once

#include <cstddef>

#include "sluice/image.h"

namespace sluice::cpu {

// A rectangle of pixels: what one thread writes at a time.
struct Tile {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

inline int PartsOf(int whole, int part) { return whole / part + (whole % part > 0 ? 1 : 0); }

inline std::size_t Samples(int pixels, const Shape& shape) {
  return static_cast<std::size_t>(pixels) * shape.channels;
}

// An image of which only the rectangle `held` need be in memory, row after row.
template <class Byte>
struct Part {
  [[nodiscard]] Byte* At(int x, int y) const {
    const std::size_t pixel = static_cast<std::size_t>(y - held.y) * held.width + (x - held.x);
    return data + pixel * shape.channels * SampleBytes(shape.type);
  }

  Byte* data = nullptr;
  Shape shape;  // Of the whole image.
  Tile held{0, 0, shape.width, shape.height};
};

using Source = Part<const std::byte>;
using Target = Part<std::byte>;

struct Operands {
  Source input;
  Source second;
  Target output;
};

}  // namespace sluice::cpu
