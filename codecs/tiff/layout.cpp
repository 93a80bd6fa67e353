#include "codecs/tiff/layout.h"

#include <algorithm>
#include <format>

#include "codecs/support/refusals.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

using Short = std::uint16_t;
using Long = std::uint32_t;

[[noreturn]] void Refuse(std::string_view feature) { throw Unsupported(formats::kTiff, feature); }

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
      if (tiff.Tag<Short>(TIFFTAG_INKSET, INKSET_CMYK) != INKSET_CMYK)
        Refuse("inks other than CMYK");
      return 4;
    default:
      Refuse(std::format("photometric interpretation {}", photometric));
  }
}

// Alpha that is not the last sample counts as an extra channel.
void ReadChannelLayout(const TiffFile& tiff, TiffLayout& layout) {
  layout.channel_layout.colours = Colours(tiff, layout.photometric);
  if (layout.samples < layout.channel_layout.colours)
    throw Corrupt(formats::kTiff, "it has fewer samples than colours");
  Short count = 0;
  const Short* kinds = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  if (count == 0 || count != layout.samples - layout.channel_layout.colours) return;
  layout.channel_layout.alpha = kinds[count - 1] != EXTRASAMPLE_UNSPECIFIED;
  layout.premultiplied = kinds[count - 1] == EXTRASAMPLE_ASSOCALPHA;
}

SampleType ReadSampleType(const TiffFile& tiff, TiffLayout& layout) {
  const int bits = layout.bits = tiff.Tag<Short>(TIFFTAG_BITSPERSAMPLE, 1);
  const int format = tiff.Tag<Short>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  const bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
  std::string_view kind = is_unsigned ? "unsigned" : "complex";
  layout.sample.bytes = (bits + 7) / 8;
  if (format == SAMPLEFORMAT_INT) {
    kind = "signed";
    layout.sample.kind = StoredSample::Kind::kSigned;
  } else if (format == SAMPLEFORMAT_IEEEFP) {
    kind = "float";
    layout.sample.kind = StoredSample::Kind::kFloat;
  }
  const bool packed =
      is_unsigned && (bits == 1 || bits == 2 || bits == 4 || (bits > 8 && bits < 16));
  const std::optional<SampleType> type = layout.sample.DecodedType();
  const bool odd_float = format == SAMPLEFORMAT_IEEEFP && bits != 32 && bits != 64;
  if (!type || odd_float || kind == "complex" || (bits % 8 != 0 && !packed))
    Refuse(std::format("{}-bit {} samples", bits, kind));
  return *type;
}

// A block is decoded whole, so one far larger than the picture would take memory that admission,
// which goes by the picture's shape, has not counted.
bool BlocksFit(const TiffLayout& layout) {
  const std::size_t block_pixels = layout.block_width * layout.block_height;
  const std::size_t any_picture =
      std::size_t{2048} * 2048 * 4 / std::max(4, layout.samples / layout.planes);
  return block_pixels > 0 && block_pixels <= std::max(2 * layout.shape.pixels(), any_picture);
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
    throw Corrupt(formats::kTiff, "the size of its strips or tiles does not fit the picture");
  }
}

}  // namespace

std::size_t TiffLayout::CoveredSamples() const {
  const std::size_t across = (shape.width - 1) / block_width + 1;
  const std::size_t down = (shape.height - 1) / block_height + 1;
  // In double, as it may be past any integer.
  const double covered = static_cast<double>(across * block_width) *
                         static_cast<double>(down * block_height) * samples;
  return static_cast<std::size_t>(std::min(covered, 0x1p60));
}

TiffLayout ReadTiffLayout(const TiffFile& tiff) {
  if (tiff.Tag<Long>(TIFFTAG_IMAGEDEPTH, 1) != 1) Refuse("a volume");
  const auto compression = tiff.Tag<Short>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  if (TIFFIsCODECConfigured(compression) == 0) {
    Refuse(std::format("compression method {}", compression));
  }
  const int samples = tiff.Tag<Short>(TIFFTAG_SAMPLESPERPIXEL, 1);
  TiffLayout layout{.lossy = compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG,
                    .photometric = tiff.Tag<Short>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK),
                    .samples = samples};
  ReadChannelLayout(tiff, layout);
  const SampleType type = ReadSampleType(tiff, layout);
  if (layout.channel_layout.cmyk() && type != SampleType::kU8 && type != SampleType::kU16)
    Refuse("signed or float CMYK");
  const bool palette = layout.photometric == PHOTOMETRIC_PALETTE;
  layout.indexed = palette || layout.bits < 8 || layout.photometric == PHOTOMETRIC_MINISWHITE;
  if (layout.indexed && type != SampleType::kU8) {
    Refuse(palette ? "a palette of over 8 bits" : "0 for white in over 8 bits");
  }
  if (layout.indexed && samples > 1) {
    Refuse("several samples and a palette, under 8 bits or 0 for white");
  }

  if (palette) layout.channel_layout.colours = 3;
  layout.shape = CheckedShape(formats::kTiff, tiff.Tag<Long>(TIFFTAG_IMAGEWIDTH, 0),
                              tiff.Tag<Long>(TIFFTAG_IMAGELENGTH, 0), palette ? 3 : samples, type);
  if (tiff.Tag<Short>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE) layout.planes = samples;
  ReadBlockSize(tiff, layout);
  return layout;
}

}  // namespace sluice::codecs
