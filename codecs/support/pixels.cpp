#include "codecs/support/pixels.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include "common/plan/geometry.h"

namespace sluice::codecs {
namespace {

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

// Calls `visit` with each colour, its alpha, and the alpha of an opaque pixel.
template <class Visit>
void ForEachColour(ImageView pixels, int colours, Visit visit) {
  const auto as = [&]<class Sample>(Sample opaque) {
    const int channels = pixels.shape.channels;
    auto* pixel = reinterpret_cast<Sample*>(pixels.data);
    for (std::size_t left = pixels.shape.pixels(); left > 0; --left, pixel += channels) {
      for (int c = 0; c < colours; ++c) visit(pixel[c], pixel[channels - 1], opaque);
    }
  };
  if (pixels.shape.type == SampleType::kU8) as(std::uint8_t{255});
  if (pixels.shape.type == SampleType::kU16) as(std::uint16_t{65535});
  if (pixels.shape.type == SampleType::kF16) as(HalfSample(1));
  if (pixels.shape.type == SampleType::kF32) as(1.0F);
  if (pixels.shape.type == SampleType::kF64) as(1.0);
}

template <class Sample>
Sample Scaled(Sample value, Sample above, Sample below) {
  if constexpr (std::is_integral_v<Sample>) {
    return static_cast<Sample>((std::uint32_t{value} * above + below / 2) / below);
  } else {
    return Sample(value * above / below);
  }
}

// Floats have room for a quotient past 1.
template <class Sample>
bool AlphaAllows(Sample colour, Sample alpha) {
  return colour <= alpha || (!std::is_integral_v<Sample> && alpha != 0);
}

template <class Sample>
void CmykToRgbAs(ConstImageView inks, Sample* out) {
  constexpr Sample kFull = std::numeric_limits<Sample>::max();
  const auto* in = reinterpret_cast<const Sample*>(inks.data);
  for (std::size_t left = inks.shape.pixels(); left > 0; --left, in += inks.shape.channels) {
    for (int c = 0; c < 3; ++c) *out++ = Scaled<Sample>(kFull - in[c], kFull - in[3], kFull);
    out = std::copy(in + 4, in + inks.shape.channels, out);
  }
}

}  // namespace

void FillSamples(std::byte* out, SampleType type, std::size_t count, std::size_t stride,
                 double value) {
  WithAnySampleType(type, [&]<class Sample>(Sample sample) {
    sample = static_cast<Sample>(NearestSample(type, IsWide(type) ? value : ToFloat(value)));
    for (; count > 0; --count, out += stride) std::memcpy(out, &sample, sizeof sample);
  });
}

void MultiplyByAlpha(ImageView pixels, int colours) {
  ForEachColour(pixels, colours, [](auto& colour, auto alpha, auto opaque) {
    colour = Scaled(colour, alpha, opaque);
  });
}

bool DivideByAlpha(ImageView pixels, int colours) {
  bool sound = true;
  ForEachColour(pixels, colours, [&](auto colour, auto alpha, auto /*opaque*/) {
    sound &= AlphaAllows(colour, alpha);
  });
  return sound && DivideByAlphaAndClip(pixels, colours);
}

bool DivideByAlphaAndClip(ImageView pixels, int colours) {
  bool sound = true;
  ForEachColour(pixels, colours, [&](auto& colour, auto alpha, auto opaque) {
    if (!AlphaAllows(colour, alpha)) {
      sound = false;
      colour = alpha;
    }
    if (alpha != 0) colour = Scaled(colour, opaque, alpha);
  });
  return sound;
}

void StretchToFullRange(ImageView pixels, int maximum) {
  const auto top = static_cast<std::uint16_t>(maximum);
  for (std::uint16_t& sample :
       std::span(reinterpret_cast<std::uint16_t*>(pixels.data), pixels.shape.samples())) {
    sample = Scaled<std::uint16_t>(std::min(sample, top), 65535, top);
  }
}

void CmykToRgb(ConstImageView inks, std::byte* out) {
  if (inks.shape.type == SampleType::kU8)
    return CmykToRgbAs(inks, reinterpret_cast<std::uint8_t*>(out));
  CmykToRgbAs(inks, reinterpret_cast<std::uint16_t*>(out));
}

void CopyWindow(ConstImageView pixels, int x, int y, ImageView out) {
  const std::size_t step = PixelBytes(pixels.shape);
  const bool whole_pixels = pixels.shape.channels == out.shape.channels;
  const std::size_t run = whole_pixels ? out.shape.row_bytes() : PixelBytes(out.shape);
  std::byte* to = out.data;
  for (int row = 0; row < out.shape.height; ++row) {
    const std::byte* from = pixels.data + (y + row) * pixels.shape.row_bytes() + x * step;
    for (std::size_t done = 0; done < out.shape.row_bytes(); done += run, from += step) {
      to = std::copy_n(from, run, to);
    }
  }
}

void GatherChannel(ConstImageView pixels, int channel, std::byte* out) {
  const std::size_t bytes = SampleBytes(pixels.shape.type);
  for (std::size_t i = 0; i < pixels.shape.pixels(); ++i) {
    std::memcpy(out + i * bytes, pixels.data + i * PixelBytes(pixels.shape) + channel * bytes,
                bytes);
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

ImageView WidenToRgb(ImageView pixels, std::vector<std::byte>& storage) {
  if (!IsGrey(pixels.shape)) return pixels;
  const std::size_t channels = pixels.shape.channels;
  const Shape shape{pixels.shape.width, pixels.shape.height, pixels.shape.channels + 2};
  storage.resize(shape.bytes());
  std::byte* out = storage.data();
  for (std::size_t i = 0; i < shape.pixels(); ++i) {
    out = std::fill_n(out, 3, pixels.data[i * channels]);
    if (channels == 2) *out++ = pixels.data[2 * i + 1];
  }
  return {storage.data(), shape};
}

ImageView TurnUpright(ImageView pixels, int orientation) {
  const Shape& stored = pixels.shape;
  const std::vector original(pixels.data, pixels.data + stored.bytes());
  const bool from_right = StartsAtRight(orientation);
  const bool from_bottom = StartsAtBottom(orientation);
  const auto pixel_bytes = static_cast<std::ptrdiff_t>(PixelBytes(stored));
  const auto row_bytes = static_cast<std::ptrdiff_t>(stored.row_bytes());

  // Where the upright picture's first pixel is stored, and the steps to its neighbours.
  const std::byte* corner = original.data() + (from_right ? row_bytes - pixel_bytes : 0) +
                            (from_bottom ? (stored.height - 1) * row_bytes : 0);
  std::ptrdiff_t across = from_right ? -pixel_bytes : pixel_bytes;
  std::ptrdiff_t down = from_bottom ? -row_bytes : row_bytes;
  Shape upright = stored;
  if (ExchangesSides(orientation)) {
    std::swap(across, down);
    std::swap(upright.width, upright.height);
  }

  std::byte* out = pixels.data;
  for (int y = 0; y < upright.height; ++y) {
    for (int x = 0; x < upright.width; ++x, out += pixel_bytes) {
      std::memcpy(out, corner + (y * down + x * across), pixel_bytes);
    }
  }
  return {pixels.data, upright};
}

}  // namespace sluice::codecs
