#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sluice/image.h"

namespace sluice::reference {

// An image that owns its pixels.
struct Image {
  // Every byte is 0xff, which no test or benchmark expects: in f32 it is NaN.
  explicit Image(const Shape& of) : shape(of), bytes(of.bytes(), std::byte{0xff}) {}
  // `samples` are whole numbers in range, unless the type is f32.
  Image(const Shape& of, std::span<const double> samples);

  [[nodiscard]] ConstImageView view() const { return {bytes.data(), shape}; }
  [[nodiscard]] ImageView view() { return {bytes.data(), shape}; }

  Shape shape;
  std::vector<std::byte> bytes;
};

// Uniform over the range of an integer type, or over [0, 1) in f32.
void FillWithNoise(ImageView image, std::uint32_t seed);

}  // namespace sluice::reference
