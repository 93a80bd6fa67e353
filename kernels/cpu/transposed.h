#pragma once

#include "kernels/cpu/tile_kernel.h"

// An image that IsNarrow is filtered with its rows and columns exchanged, a
// tile at a time, by each operation that has a function `Transposed`.
namespace sluice::cpu {

constexpr Rect Transposed(const Rect& rect) { return {rect.y, rect.x, rect.height, rect.width}; }
constexpr Shape Transposed(const Shape& shape) {
  return {shape.height, shape.width, shape.channels, shape.type};
}

// What an operation reads of its inputs for one output pixel.
struct Reach {
  Rect window;
  Border border = Border::kConstant;
  bool second_input = false;
};

// Each takes what the transposed operation has for the transposed image.
Tiling TransposedTiling(Tiling tiling, const Reach& reach, const Shape& output);
void WriteTransposed(const TileWriter& write, const Reach& reach, const Operands& images,
                     const Rect& tile);

}  // namespace sluice::cpu
