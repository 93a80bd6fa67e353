#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace sluice {

// The numbers of these enums are those on the wire.
enum class SampleType {
  kU8 = 1,
  kU16 = 2,
  kI16 = 3,
  kF32 = 4,
  // These are copied exactly, but become f32 for any arithmetic. A result has one only on request.
  kF16 = 5,
  kF64 = 6,
  kI32 = 7,
  kU32 = 8,
  kBool = 9  // A byte of 0 or 1.
};
enum class Format {
  kRaw = 1,
  kJpeg = 2,
  kPng = 3,
  kTiff = 4,
  kWebp = 5,
  kBmp = 6,
  kPnm = 7,
  kFits = 8,
  kNpy = 9,
  kAvif = 10,
  kJxl = 11,
  kExr = 12,
  kJp2 = 13
};

constexpr std::size_t SampleBytes(SampleType type) {
  using enum SampleType;
  if (type == kU8 || type == kBool) return 1;
  if (type == kU16 || type == kI16 || type == kF16) return 2;
  return type == kF64 ? 8 : 4;
}

// Pixels lie row after row from the top, with no padding and with their channels interleaved. A
// volume is `depth` such slices, one after another.
struct Shape {
  int width = 0;
  int height = 0;
  int channels = 1;
  SampleType type = SampleType::kU8;
  int depth = 1;

  [[nodiscard]] constexpr std::size_t pixels() const {
    return static_cast<std::size_t>(width) * static_cast<std::size_t>(height) *
           static_cast<std::size_t>(depth);
  }
  [[nodiscard]] constexpr std::size_t samples() const {
    return pixels() * static_cast<std::size_t>(channels);
  }
  [[nodiscard]] constexpr std::size_t bytes() const { return samples() * SampleBytes(type); }
  [[nodiscard]] constexpr std::size_t row_bytes() const {
    return static_cast<std::size_t>(width) * static_cast<std::size_t>(channels) * SampleBytes(type);
  }
  [[nodiscard]] constexpr Shape WithType(SampleType other) const {
    return {width, height, channels, other, depth};
  }
  [[nodiscard]] constexpr Shape WithDepth(int slices) const {
    return {width, height, channels, type, slices};
  }
  [[nodiscard]] constexpr Shape slice() const { return WithDepth(1); }

  bool operator==(const Shape&) const = default;
};

enum class MemorySpace { kHost, kDevice };

// Views borrow their pixels, which must be aligned to a sample. Unlike a bare Shape, a view may
// have padding between its rows, so that it can be a part of a larger image. A volume has none.
struct ConstImageView {
  const std::byte* data = nullptr;
  Shape shape;
  std::size_t row_stride = 0;  // In bytes, from one row to the next. Zero: there is no padding.
  MemorySpace space = MemorySpace::kHost;

  [[nodiscard]] constexpr std::size_t stride() const {
    return row_stride != 0 ? row_stride : shape.row_bytes();
  }
  [[nodiscard]] constexpr bool packed() const {
    return stride() == shape.row_bytes() || (shape.height == 1 && shape.depth == 1);
  }
};

struct ImageView {
  std::byte* data = nullptr;
  Shape shape;
  std::size_t row_stride = 0;
  MemorySpace space = MemorySpace::kHost;

  // NOLINTNEXTLINE(google-explicit-constructor): as a pointer converts to a pointer to const
  constexpr operator ConstImageView() const { return {data, shape, row_stride, space}; }
  [[nodiscard]] constexpr std::size_t stride() const { return ConstImageView(*this).stride(); }
};

// With std::tuple_size below, this keeps `auto [data, shape] = view` valid.
template <std::size_t Index, class View>
  requires std::is_convertible_v<View, ConstImageView>
constexpr auto&& get(View&& view) {  // NOLINT(readability-identifier-naming): the language's name
  if constexpr (Index == 0) {
    return std::forward<View>(view).data;
  } else {
    return std::forward<View>(view).shape;
  }
}

// And this keeps `auto [width, height, channels, type] = shape` valid.
template <std::size_t Index, class Self>
  requires std::is_same_v<std::remove_cvref_t<Self>, Shape>
constexpr auto& get(Self&& shape) {  // NOLINT(readability-identifier-naming): the language's name
  return std::get<Index>(std::tie(shape.width, shape.height, shape.channels, shape.type));
}

}  // namespace sluice

template <>
struct std::tuple_size<sluice::Shape> : std::integral_constant<std::size_t, 4> {};
template <std::size_t Index>
struct std::tuple_element<Index, sluice::Shape>
    : std::tuple_element<Index, std::tuple<int, int, int, sluice::SampleType>> {};

template <>
struct std::tuple_size<sluice::ConstImageView> : std::integral_constant<std::size_t, 2> {};
template <>
struct std::tuple_size<sluice::ImageView> : std::integral_constant<std::size_t, 2> {};

template <std::size_t Index>
struct std::tuple_element<Index, sluice::ConstImageView>
    : std::tuple_element<Index, std::tuple<const std::byte*, sluice::Shape>> {};
template <std::size_t Index>
struct std::tuple_element<Index, sluice::ImageView>
    : std::tuple_element<Index, std::tuple<std::byte*, sluice::Shape>> {};
