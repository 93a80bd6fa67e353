#include "codecs/tiff/layout.h"

#include <algorithm>
#include <bit>
#include <format>
#include <map>

#include "codecs/support/refusals.h"
#include "common/base/samples.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

using Short = std::uint16_t;
using Long = std::uint32_t;

[[noreturn]] void Refuse(std::string_view feature) { throw Unsupported(formats::kTiff, feature); }

// The methods that libtiff lacks, and that people meet.
void CheckCompression(int compression) {
  if (TIFFIsCODECConfigured(compression) != 0) return;
  static const std::map<int, std::string_view> names{
      {33003, "JPEG 2000"}, {33004, "JPEG 2000"}, {33005, "JPEG 2000"}, {34712, "JPEG 2000"},
      {34661, "JBIG"},      {34933, "PNG"},       {22610, "JPEG XR"},   {34934, "JPEG XR"},
      {50002, "JPEG XL"},   {52546, "JPEG XL"},   {50001, "WebP"},      {34925, "LZMA"}};
  const auto found = names.find(compression);
  Refuse(found != names.end() ? std::format("{} compression", found->second)
                              : std::format("compression method {}", compression));
}

// Returns how many samples of a pixel are colours.
int ReadColours(const TiffFile& tiff, TiffLayout& layout) {
  using Colours = TiffLayout::Colours;
  const int three_or_one = layout.shape.channels >= 3 ? 3 : 1;
  layout.rendered = layout.compression == COMPRESSION_OJPEG;
  switch (layout.photometric) {
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_MASK:
      return 1;
    case PHOTOMETRIC_MINISWHITE:
      if (!layout.rendered) layout.colours = Colours::kZeroIsWhite;
      return 1;
    case PHOTOMETRIC_PALETTE:
      layout.colours = Colours::kPalette;
      return 1;
    case PHOTOMETRIC_RGB:
      return three_or_one;
    case PHOTOMETRIC_YCBCR:
      if (layout.compression == COMPRESSION_JPEG && layout.planes == 1) {
        TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      } else {
        layout.rendered |= three_or_one == 3;
      }
      return three_or_one;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
      layout.colours = Colours::kLab;
      return three_or_one;
    case PHOTOMETRIC_LOGL:
    case PHOTOMETRIC_LOGLUV:
      TIFFSetField(tiff.get(), TIFFTAG_SGILOGDATAFMT, SGILOGDATAFMT_FLOAT);
      if (three_or_one == 3) layout.colours = Colours::kXyz;
      return three_or_one;
    case PHOTOMETRIC_SEPARATED:
      if (tiff.Tag<Short>(TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK && layout.shape.channels >= 4)
        return 4;
      [[fallthrough]];
    default:
      layout.colours = Colours::kUnknown;
      return 1;
  }
}

// Alpha that is not the last sample counts as an extra channel.
void ReadAlpha(const TiffFile& tiff, TiffLayout& layout) {
  Short count = 0;
  const Short* kinds = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  if (count == 0 || count != layout.shape.channels - layout.channel_layout.colours) return;
  layout.channel_layout.alpha = kinds[count - 1] != EXTRASAMPLE_UNSPECIFIED;
  layout.premultiplied = kinds[count - 1] == EXTRASAMPLE_ASSOCALPHA;
}

SampleType ReadSampleType(const TiffFile& tiff, TiffLayout& layout) {
  const int bits = layout.bits = tiff.Tag<Short>(TIFFTAG_BITSPERSAMPLE, 1);
  const int format = tiff.Tag<Short>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  if (format == SAMPLEFORMAT_COMPLEXINT || format == SAMPLEFORMAT_COMPLEXIEEEFP) {
    Refuse("complex samples");
  }
  const bool floats = format == SAMPLEFORMAT_IEEEFP;
  if (floats) layout.sample.kind = StoredSample::Kind::kFloat;
  if (format == SAMPLEFORMAT_INT) layout.sample.kind = StoredSample::Kind::kSigned;
  layout.sample.bytes = static_cast<int>(std::bit_ceil((bits + 7U) / 8));
  const std::optional<SampleType> type = layout.sample.DecodedType();
  const bool known = bits == 64 || (bits > 0 && bits <= 32 && (!floats || bits % 8 == 0));
  if (!type || !known) Refuse(std::format("{}-bit {}", bits, floats ? "floats" : "integers"));
  const bool grey = layout.colours == TiffLayout::Colours::kPlain ||
                    layout.colours == TiffLayout::Colours::kZeroIsWhite;
  const bool bilevel =
      bits == 1 && type == SampleType::kU8 && grey && !layout.channel_layout.cmyk();
  return bilevel && layout.sample.keep_type ? SampleType::kBool : *type;
}

void CheckColoursSuitSamples(const TiffLayout& layout) {
  const bool whole = layout.bits == 8 || layout.bits == 16;
  const bool is_unsigned = IsUnsigned(layout.shape.type);
  if (layout.channel_layout.cmyk() && !is_unsigned) Refuse("CMYK of signed or wide samples");
  if (layout.colours == TiffLayout::Colours::kPalette && !is_unsigned) {
    Refuse("a palette for signed or wide samples");
  }
  if (layout.colours == TiffLayout::Colours::kLab && !(is_unsigned && whole)) {
    Refuse("Lab in other than 8 or 16 bits");
  }
  const bool three_bytes = layout.shape.type == SampleType::kU8 && whole &&
                           layout.shape.channels == layout.channel_layout.colours;
  if (layout.rendered && !three_bytes) Refuse("YCbCr in other than three channels of 8 bits");
}

// A block is decoded whole, so one far larger than the picture would take memory that admission,
// which goes by the picture's shape, has not counted.
bool BlocksFit(const TiffLayout& layout) {
  const std::size_t block_pixels = layout.block_width * layout.block_height;
  const std::size_t any_picture =
      std::size_t{2048} * 2048 * 4 / std::max(4, layout.shape.channels / layout.planes);
  return block_pixels <= std::max(2 * layout.shape.pixels(), any_picture);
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
  if (layout.block_width == 0 || layout.block_height == 0) {
    throw Corrupt(formats::kTiff, "its strips or tiles have no size");
  }
  if (!BlocksFit(layout)) Refuse("tiles far larger than its picture");
}

}  // namespace

std::size_t TiffLayout::CoveredSamples() const {
  const std::size_t across = (shape.width - 1) / block_width + 1;
  const std::size_t down = (shape.height - 1) / block_height + 1;
  // In double, as it may be past any integer.
  const double covered = static_cast<double>(across * block_width) *
                         static_cast<double>(down * block_height) * shape.channels;
  return static_cast<std::size_t>(std::min(covered, 0x1p60));
}

TiffLayout ReadTiffLayout(const TiffFile& tiff, bool keep_type) {
  if (tiff.Tag<Long>(TIFFTAG_IMAGEDEPTH, 1) != 1) Refuse("a volume in one page (ImageDepth)");
  const auto compression = tiff.Tag<Short>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  CheckCompression(compression);
  TiffLayout layout{.lossy = compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG,
                    .photometric = tiff.Tag<Short>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK),
                    .compression = compression,
                    .sample = {.keep_type = keep_type}};
  const int samples = layout.shape.channels = tiff.Tag<Short>(TIFFTAG_SAMPLESPERPIXEL, 1);
  if (tiff.Tag<Short>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE) layout.planes = samples;
  layout.channel_layout.colours = ReadColours(tiff, layout);
  ReadAlpha(tiff, layout);
  const SampleType type = ReadSampleType(tiff, layout);
  layout.shape = CheckedShape(formats::kTiff, tiff.Tag<Long>(TIFFTAG_IMAGEWIDTH, 0),
                              tiff.Tag<Long>(TIFFTAG_IMAGELENGTH, 0), samples, type);
  CheckColoursSuitSamples(layout);
  ReadBlockSize(tiff, layout);
  return layout;
}

}  // namespace sluice::codecs
