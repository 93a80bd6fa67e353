#include "codecs/pixels.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

namespace sluice::codecs {
namespace {

template <class Sample>
void SwapRedAndBlueAs(ImageView pixels) {
  auto* pixel = reinterpret_cast<Sample*>(pixels.data);
  for (std::size_t left = pixels.shape.pixels(); left > 0; --left) {
    std::swap(pixel[0], pixel[2]);
    pixel += pixels.shape.channels;
  }
}

template <class Sample>
void LayOverWhiteAs(ImageView pixels) {
  constexpr std::uint32_t kWhite = std::numeric_limits<Sample>::max();
  const int colours = pixels.shape.channels - 1;
  auto* out = reinterpret_cast<Sample*>(pixels.data);
  const Sample* in = out;
  for (std::size_t left = pixels.shape.pixels(); left > 0; --left, in += colours + 1) {
    const std::uint32_t alpha = in[colours];
    for (int c = 0; c < colours; ++c) {
      *out++ = static_cast<Sample>(kWhite - ((kWhite - in[c]) * alpha + kWhite / 2) / kWhite);
    }
  }
}

}  // namespace

void SwapRedAndBlue(ImageView pixels) {
  if (IsGrey(pixels.shape)) return;
  switch (pixels.shape.type) {
    case SampleType::kU8:
      return SwapRedAndBlueAs<std::uint8_t>(pixels);
    case SampleType::kU16:
    case SampleType::kI16:
      return SwapRedAndBlueAs<std::uint16_t>(pixels);
    case SampleType::kF32:
      return SwapRedAndBlueAs<float>(pixels);
  }
}

ImageView LayOverWhite(ImageView pixels) {
  if (pixels.shape.type == SampleType::kU8) {
    LayOverWhiteAs<std::uint8_t>(pixels);
  } else {
    LayOverWhiteAs<std::uint16_t>(pixels);
  }
  --pixels.shape.channels;
  return pixels;
}

ImageView GreyAlphaToRgba(ConstImageView pixels, std::vector<std::byte>& storage) {
  const Shape shape{pixels.shape.width, pixels.shape.height, 4, SampleType::kU8};
  storage.resize(shape.bytes());
  for (std::size_t i = 0; i < shape.pixels(); ++i) {
    std::fill_n(&storage[4 * i], 3, pixels.data[2 * i]);
    storage[4 * i + 3] = pixels.data[2 * i + 1];
  }
  return {storage.data(), shape};
}

ImageView TurnUpright(ConstImageView pixels, int orientation, std::vector<std::byte>& storage) {
  const Shape& stored = pixels.shape;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const auto pixel_bytes = static_cast<std::ptrdiff_t>(PixelBytes(stored));
  const auto row_bytes = static_cast<std::ptrdiff_t>(RowBytes(stored));

  // Where the upright picture's first pixel is stored, and the steps to its neighbours.
  const std::byte* corner = pixels.data + (from_right ? row_bytes - pixel_bytes : 0) +
                            (from_bottom ? (stored.height - 1) * row_bytes : 0);
  std::ptrdiff_t across = from_right ? -pixel_bytes : pixel_bytes;
  std::ptrdiff_t down = from_bottom ? -row_bytes : row_bytes;
  Shape upright = stored;
  if (orientation >= 5) {
    std::swap(across, down);
    std::swap(upright.width, upright.height);
  }

  storage.resize(upright.bytes());
  std::byte* out = storage.data();
  for (int y = 0; y < upright.height; ++y) {
    for (int x = 0; x < upright.width; ++x, out += pixel_bytes) {
      std::memcpy(out, corner + (y * down + x * across), pixel_bytes);
    }
  }
  return {storage.data(), upright};
}

}  // namespace sluice::codecs
