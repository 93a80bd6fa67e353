#pragma once

#include <concepts>
#include <cstddef>

#include "sluice/image.h"

namespace sluice {

// The bytes from one sample to the next along each axis. Any may be negative.
struct Strides {
  std::ptrdiff_t image = 0;
  std::ptrdiff_t row = 0;
  std::ptrdiff_t column = 0;
  std::ptrdiff_t channel = 0;
  std::ptrdiff_t slice = 0;  // Of a volume.

  // Without padding, and with a pixel's channels side by side: NHWC, or NDHWC.
  static constexpr Strides Interleaved(const Shape& shape) {
    const auto sample = static_cast<std::ptrdiff_t>(SampleBytes(shape.type));
    const std::ptrdiff_t row = sample * shape.channels * shape.width;
    return {row * shape.height * shape.depth, row, sample * shape.channels, sample,
            row * shape.height};
  }
  // Without padding, and with a plane for each channel: NCHW, or NCDHW.
  static constexpr Strides Planar(const Shape& shape) {
    const Strides plane = Interleaved({shape.width, shape.height, 1, shape.type, shape.depth});
    return {plane.image * shape.channels, plane.row, plane.column, plane.image, plane.slice};
  }

  bool operator==(const Strides&) const = default;
};

// Borrows `count` images or volumes of one shape. Each sample is aligned to its size.
template <class Data>
struct BasicArrayView {
  Data* data = nullptr;  // The first sample of the first image.
  Shape shape;
  int count = 1;
  MemorySpace space = MemorySpace::kHost;
  Strides strides = Strides::Interleaved(shape);

  template <std::same_as<const void> Const>
  // NOLINTNEXTLINE(google-explicit-constructor): as a pointer converts to a pointer to const
  constexpr operator BasicArrayView<Const>() const {
    return {data, shape, count, space, strides};
  }

  bool operator==(const BasicArrayView&) const = default;
};

using ArrayView = BasicArrayView<void>;
using ConstArrayView = BasicArrayView<const void>;

}  // namespace sluice
