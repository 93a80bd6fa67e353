#include "codecs/tiff/colours.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "codecs/support/refusals.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

using Triple = std::array<double, 3>;
using Matrix = std::array<Triple, 3>;

// To sRGB's primaries from XYZ under D50, by Bradford's adaptation, and under equal energy.
constexpr Matrix kFromD50{{{3.1338561, -1.6168667, -0.4906146},
                           {-0.9787684, 1.9161415, 0.0334540},
                           {0.0719453, -0.2289914, 1.4052427}}};
constexpr Matrix kFromEqualEnergy{
    {{2.690, -1.276, -0.414}, {-1.022, 1.978, 0.044}, {0.061, -0.224, 1.163}}};

double DotProduct(const Triple& a, const Triple& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

Triple LabToXyz(double lightness, double a, double b) {
  const auto decompress = [](double value) {
    constexpr double kKnee = 6.0 / 29;
    return value > kKnee ? value * value * value : 3 * kKnee * kKnee * (value - 4.0 / 29);
  };
  const double y = (lightness + 16) / 116;
  return {0.96422 * decompress(y + a / 500), decompress(y), 0.82521 * decompress(y - b / 200)};
}

double SrgbCurve(double linear) {
  linear = std::clamp(linear, 0.0, 1.0);
  return linear <= 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
}

// Calls `visit` with a value of the type of the samples.
template <class Visit>
void WithUnsigned(const Shape& shape, Visit visit) {
  if (SampleBytes(shape.type) == 1) return visit(std::uint8_t{});
  visit(std::uint16_t{});
}

}  // namespace

std::vector<PaletteEntry> ReadTiffPalette(const TiffFile& tiff, const TiffLayout& layout) {
  const int maximum = layout.maximum();
  std::vector<PaletteEntry> palette(maximum + 1);
  if (layout.colours != TiffLayout::Colours::kPalette) {
    for (int i = 0; i <= maximum; ++i) {
      const auto grey = static_cast<std::uint16_t>(257 * Widened(i, maximum));
      palette[i] = {grey, grey, grey};
    }
    if (layout.colours == TiffLayout::Colours::kZeroIsWhite) std::ranges::reverse(palette);
    return palette;
  }
  const std::uint16_t* red = nullptr;
  const std::uint16_t* green = nullptr;
  const std::uint16_t* blue = nullptr;
  if (TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 0) {
    throw Corrupt(formats::kTiff, "its palette is missing");
  }
  // Entries have 16 bits, but some writers fill only the low 8.
  int all_bits = 0;
  for (int i = 0; i <= maximum; ++i) all_bits |= red[i] | green[i] | blue[i];
  const auto full = [&](int entry) {
    return static_cast<std::uint16_t>(all_bits > 255 ? entry : 257 * entry);
  };
  for (int i = 0; i <= maximum; ++i) palette[i] = {full(red[i]), full(green[i]), full(blue[i])};
  return palette;
}

void ExpandPalette(ConstImageView indices, std::span<const PaletteEntry> palette, std::byte* out) {
  WithUnsigned(indices.shape, [&]<class Sample>(Sample /*type*/) {
    constexpr int kShift = 16 - 8 * sizeof(Sample);
    const int channels = indices.shape.channels;
    const auto* in = reinterpret_cast<const Sample*>(indices.data);
    auto* next = reinterpret_cast<Sample*>(out);
    for (std::size_t left = indices.shape.pixels(); left > 0; --left, in += channels) {
      const PaletteEntry& entry = palette[std::min<std::size_t>(*in, palette.size() - 1)];
      for (const int part : {entry.red, entry.green, entry.blue}) *next++ = part >> kShift;
      next = std::copy(in + 1, in + channels, next);
    }
  });
}

void WidenToBytes(ImageView pixels, int maximum, int first) {
  std::array<std::uint8_t, 256> widened{};
  for (int i = 0; i < 256; ++i) widened.at(i) = Widened(std::min(i, maximum), maximum);
  const int channels = pixels.shape.channels;
  auto* pixel = reinterpret_cast<std::uint8_t*>(pixels.data);
  for (std::size_t left = pixels.shape.pixels(); left > 0; --left, pixel += channels) {
    for (int c = first; c < channels; ++c) pixel[c] = widened.at(pixel[c]);
  }
}

void InvertGrey(ImageView pixels, int maximum) {
  WithUnsigned(pixels.shape, [&]<class Sample>(Sample /*type*/) {
    auto* grey = reinterpret_cast<Sample*>(pixels.data);
    for (std::size_t left = pixels.shape.pixels(); left > 0;
         --left, grey += pixels.shape.channels) {
      *grey = maximum - *grey;
    }
  });
}

void LabToRgb(ImageView pixels, const TiffLayout& layout, const std::function<void()>& after_row) {
  WithUnsigned(pixels.shape, [&]<class Sample>(Sample /*type*/) {
    constexpr double kFull = std::numeric_limits<Sample>::max();
    constexpr double kUnit = (kFull + 1) / 256;
    // The ICC's variant stores a and b from -128, and ends lightness at 255 whole units.
    const bool icc = layout.photometric == PHOTOMETRIC_ICCLAB;
    const auto chroma = [&](Sample stored) {
      return icc ? stored / kUnit - 128 : static_cast<std::make_signed_t<Sample>>(stored) / kUnit;
    };
    const int colours = layout.channel_layout.colours;
    auto* pixel = reinterpret_cast<Sample*>(pixels.data);
    for (int y = 0; y < pixels.shape.height; ++y, after_row()) {
      for (int x = 0; x < pixels.shape.width; ++x, pixel += pixels.shape.channels) {
        const double lightness = 100 * pixel[0] / (icc ? 255 * kUnit : kFull);
        const Triple xyz = colours == 3 ? LabToXyz(lightness, chroma(pixel[1]), chroma(pixel[2]))
                                        : LabToXyz(lightness, 0, 0);
        for (int c = 0; c < colours; ++c) {
          pixel[c] = std::lround(kFull * SrgbCurve(DotProduct(kFromD50.at(c), xyz)));
        }
      }
    }
  });
}

void XyzToRgb(ImageView pixels) {
  auto* pixel = reinterpret_cast<float*>(pixels.data);
  for (std::size_t left = pixels.shape.pixels(); left > 0; --left, pixel += pixels.shape.channels) {
    const Triple xyz{pixel[0], pixel[1], pixel[2]};
    for (int c = 0; c < 3; ++c)
      pixel[c] = static_cast<float>(DotProduct(kFromEqualEnergy.at(c), xyz));
  }
}

}  // namespace sluice::codecs
