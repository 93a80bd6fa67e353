#include "codecs/tiff_layout.h"

#include <algorithm>
#include <format>

#include "codecs/refusals.h"

namespace sluice::codecs {
namespace {

using Short = std::uint16_t;
using Long = std::uint32_t;

[[noreturn]] void Refuse(std::string_view feature) { throw Unsupported(Format::kTiff, feature); }

// Refuses a file of several pages, and says whether the one page comes with smaller copies.
bool CheckSinglePage(const TiffFile& tiff) {
  const auto is_reduced = [&] {
    return (tiff.Tag<Long>(TIFFTAG_SUBFILETYPE, 0) & FILETYPE_REDUCEDIMAGE) != 0;
  };
  if (is_reduced()) Refuse("a preview as its first picture, as in a camera's raw file,");
  if (tiff.Tag<Long>(TIFFTAG_IMAGEDEPTH, 1) != 1) Refuse("a volume");
  if (TIFFLastDirectory(tiff.get()) != 0) return false;
  while (TIFFLastDirectory(tiff.get()) == 0) {
    tiff.Check(TIFFReadDirectory(tiff.get()) != 0);
    if (!is_reduced()) Refuse("several pages");
  }
  tiff.Check(TIFFSetDirectory(tiff.get(), 0) != 0);
  return true;
}

int Colours(const TiffFile& tiff, int photometric) {
  switch (photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE:
      return 1;
    case PHOTOMETRIC_RGB:
      return 3;
    case PHOTOMETRIC_YCBCR:
      if (tiff.Tag<Short>(TIFFTAG_COMPRESSION, 0) != COMPRESSION_JPEG ||
          tiff.Tag<Short>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE) {
        Refuse("YCbCr samples, other than interleaved in JPEG,");
      }
      TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      return 3;
    case PHOTOMETRIC_SEPARATED:
      Refuse("CMYK samples");
    default:
      Refuse(std::format("photometric interpretation {}", photometric));
  }
}

void CheckExtraSamples(const TiffFile& tiff, int samples, int colours) {
  if (samples < colours) throw Corrupt(Format::kTiff, "it has fewer samples than colours");
  if (samples == colours) return;
  Short count = 0;
  const Short* kinds = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  if (samples > colours + 1 || count != 1 || kinds[0] == EXTRASAMPLE_UNSPECIFIED) {
    Refuse("bands that are neither colour nor alpha");
  }
  if (kinds[0] == EXTRASAMPLE_ASSOCALPHA) Refuse("premultiplied alpha");
}

SampleType TypeOf(int bits, int format) {
  const bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
  if (is_unsigned && (bits == 1 || bits == 2 || bits == 4 || bits == 8)) return SampleType::kU8;
  if (is_unsigned && bits == 16) return SampleType::kU16;
  if (format == SAMPLEFORMAT_INT && bits == 16) return SampleType::kI16;
  if (format == SAMPLEFORMAT_IEEEFP && bits == 32) return SampleType::kF32;
  std::string_view kind = is_unsigned ? "unsigned" : "complex";
  if (format == SAMPLEFORMAT_INT) kind = "signed";
  if (format == SAMPLEFORMAT_IEEEFP) kind = "float";
  Refuse(std::format("{}-bit {} samples", bits, kind));
}

// A block is decoded whole, in memory and time that the picture's shape does not announce.
bool BlocksFit(const TiffLayout& layout) {
  const Shape& shape = layout.shape;
  const std::size_t block_pixels = layout.block_width * layout.block_height;
  if (block_pixels == 0 || block_pixels > std::max<std::size_t>(2 * shape.pixels(), 2048 * 2048)) {
    return false;
  }
  const std::size_t across = (shape.width - 1) / layout.block_width + 1;
  const std::size_t down = (shape.height - 1) / layout.block_height + 1;
  return across * down * block_pixels <= 32 * shape.pixels() + 8192 * 8192;
}

void ReadBlockSize(const TiffFile& tiff, TiffLayout& layout) {
  const Shape& shape = layout.shape;
  layout.tiled = TIFFIsTiled(tiff.get()) != 0;
  if (layout.tiled) {
    layout.block_width = tiff.Tag<Long>(TIFFTAG_TILEWIDTH, 0);
    layout.block_height = tiff.Tag<Long>(TIFFTAG_TILELENGTH, 0);
  } else {
    layout.block_width = shape.width;
    layout.block_height = std::min<Long>(tiff.Tag<Long>(TIFFTAG_ROWSPERSTRIP, ~0U), shape.height);
  }
  if (!BlocksFit(layout)) {
    throw Corrupt(Format::kTiff, "the size of its strips or tiles does not fit the picture");
  }
}

}  // namespace

TiffLayout ReadTiffLayout(const TiffFile& tiff) {
  TiffLayout layout{.has_overviews = CheckSinglePage(tiff)};
  const auto compression = tiff.Tag<Short>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  if (TIFFIsCODECConfigured(compression) == 0) {
    Refuse(std::format("compression method {}", compression));
  }
  const int samples = tiff.Tag<Short>(TIFFTAG_SAMPLESPERPIXEL, 1);
  layout.photometric = tiff.Tag<Short>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  CheckExtraSamples(tiff, samples, Colours(tiff, layout.photometric));

  layout.bits = tiff.Tag<Short>(TIFFTAG_BITSPERSAMPLE, 1);
  const SampleType type =
      TypeOf(layout.bits, tiff.Tag<Short>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT));
  const bool palette = layout.photometric == PHOTOMETRIC_PALETTE;
  layout.indexed = palette || layout.bits < 8 || layout.photometric == PHOTOMETRIC_MINISWHITE;
  if (layout.indexed && type != SampleType::kU8) {
    Refuse(palette ? "a palette of over 8 bits" : "0 for white in over 8 bits");
  }
  if (layout.indexed && samples > 1) {
    Refuse("several samples and a palette, under 8 bits or 0 for white");
  }

  layout.shape = CheckedShape(Format::kTiff, tiff.Tag<Long>(TIFFTAG_IMAGEWIDTH, 0),
                              tiff.Tag<Long>(TIFFTAG_IMAGELENGTH, 0), palette ? 3 : samples, type);
  if (tiff.Tag<Short>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE) layout.planes = samples;
  ReadBlockSize(tiff, layout);
  return layout;
}

}  // namespace sluice::codecs
