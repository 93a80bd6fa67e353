#include <algorithm>

#include "codecs/pixels.h"
#include "codecs/tiff_file.h"
#include "codecs/writers.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kStripBytes = std::size_t{64} << 10;
// Plain TIFF ends at 4 GiB, and some of its readers at 2.
constexpr std::size_t kBigTiffBytes = std::size_t{2} << 30;

int SampleFormat(SampleType type) {
  if (type == SampleType::kF32) return SAMPLEFORMAT_IEEEFP;
  return type == SampleType::kI16 ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

void SetTags(const TiffFile& tiff, const Shape& shape, int strip_rows, const Metadata& metadata) {
  const auto set = [&](std::uint32_t tag, auto... values) {
    tiff.Check(TIFFSetField(tiff.get(), tag, values...) != 0);
  };
  const auto set_bytes = [&](std::uint32_t tag, const std::vector<std::uint8_t>& bytes) {
    if (!bytes.empty()) set(tag, static_cast<std::uint32_t>(bytes.size()), bytes.data());
  };
  set(TIFFTAG_IMAGEWIDTH, shape.width);
  set(TIFFTAG_IMAGELENGTH, shape.height);
  set(TIFFTAG_SAMPLESPERPIXEL, shape.channels);
  set(TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * SampleBytes(shape.type)));
  set(TIFFTAG_SAMPLEFORMAT, SampleFormat(shape.type));
  set(TIFFTAG_PHOTOMETRIC, IsGrey(shape) ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_ROWSPERSTRIP, strip_rows);
  if (HasAlpha(shape)) {
    const std::uint16_t straight_alpha = EXTRASAMPLE_UNASSALPHA;
    set(TIFFTAG_EXTRASAMPLES, 1, &straight_alpha);
  }
  // Deflate, because tifffile reads it without plug-ins. Floats hardly shrink.
  if (shape.type != SampleType::kF32) {
    set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    set(TIFFTAG_ZIPQUALITY, 1);
    set(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
  }
  set_bytes(TIFFTAG_ICCPROFILE, metadata.icc);
  set_bytes(TIFFTAG_XMLPACKET, metadata.xmp);
}

}  // namespace

std::vector<std::uint8_t> WriteTiff(ImageView pixels, const Metadata& metadata,
                                    const EncodeOptions& options) {
  if (options.order == ChannelOrder::kBgr) SwapRedAndBlue(pixels);
  const Shape& shape = pixels.shape;
  const std::size_t strip_rows = std::max<std::size_t>(1, kStripBytes / RowBytes(shape));
  const std::size_t strip_bytes = strip_rows * RowBytes(shape);

  std::vector<std::uint8_t> file;
  {
    const TiffFile tiff(file, shape.bytes() < kBigTiffBytes ? "w" : "w8");
    SetTags(tiff, shape, static_cast<int>(strip_rows), metadata);
    std::uint32_t strip = 0;
    for (std::size_t at = 0; at < shape.bytes(); at += strip_bytes) {
      const auto size = static_cast<tmsize_t>(std::min(strip_bytes, shape.bytes() - at));
      tiff.Check(TIFFWriteEncodedStrip(tiff.get(), strip++, pixels.data + at, size) >= 0);
    }
    tiff.Check(TIFFFlush(tiff.get()) != 0);
  }
  return file;
}

}  // namespace sluice::codecs
