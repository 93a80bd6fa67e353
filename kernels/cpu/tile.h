#pragma once

#include <cstddef>
#include <memory>

#include "common/base/arithmetic.h"
#include "common/plan/geometry.h"
#include "kernels/cpu/checkpoint.h"
#include "sluice/image.h"

// A tile is the rectangle of an output that one thread writes at a time.
namespace sluice::cpu {

inline std::size_t Samples(int pixels, const Shape& shape) {
  return static_cast<std::size_t>(pixels) * shape.channels;
}

// An image of which only the rectangle `held` need be in memory.
template <class Byte>
struct Part {
  [[nodiscard]] Byte* At(int x, int y) const {
    return data + (y - held.y) * stride + Samples(x - held.x, shape) * SampleBytes(shape.type);
  }

  // Of a volume that is all held.
  [[nodiscard]] Part Slice(int z) const {
    return {data + z * shape.slice().bytes(), shape.slice()};
  }

  Byte* data = nullptr;
  Shape shape;  // Of the whole image.
  Rect held = WholeImage(shape);
  std::size_t stride = Samples(held.width, shape) * SampleBytes(shape.type);  // In bytes.
};

// Reading its rows counts at the checkpoint of the tile that is being written.
struct Source : Part<const std::byte> {
  Checkpoint& checkpoint;
};
using Target = Part<std::byte>;

inline Source AsSource(const Target& part, Checkpoint& checkpoint) {
  return {{part.data, part.shape, part.held, part.stride}, checkpoint};
}

inline std::size_t BytesOf(const Rect& part, const Shape& shape) {
  return Shape{part.width, part.height, shape.channels, shape.type}.bytes();
}

// The part `held` of an image of this shape, in memory of its own.
struct OwnedPart {
  OwnedPart(const Shape& shape, const Rect& held)
      : memory(std::make_unique_for_overwrite<std::byte[]>(BytesOf(held, shape))),
        part{memory.get(), shape, held} {}

  std::unique_ptr<std::byte[]> memory;
  Target part;
};

struct Operands {
  Source input;
  Source second_input;
  Target output;
};

}  // namespace sluice::cpu
