// libtiff compresses the strips, and TagWriter adds the directories after them all. So the pages of
// an uncompressed stack follow one another, as ImageJ takes for granted.

#include <algorithm>
#include <array>
#include <utility>

#include "codecs/codec_table.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/pixels.h"
#include "codecs/tiff/file.h"
#include "codecs/tiff/tags.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kStripBytes = std::size_t{64} << 10;
// Plain TIFF ends at 4 GiB, and some of its readers at 2.
constexpr std::size_t kBigTiffBytes = std::size_t{2} << 30;

int SampleFormat(SampleType type) {
  if (type == SampleType::kF32) return SAMPLEFORMAT_IEEEFP;
  return type == SampleType::kI16 ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

int Photometric(const ChannelLayout& layout) {
  if (layout.cmyk()) return PHOTOMETRIC_SEPARATED;
  return layout.colours == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
}

// The default is Deflate, which tifffile reads without plug-ins, or none for floats, which hardly
// shrink.
int CompressionCode(std::optional<TiffCompression> asked, SampleType type) {
  constexpr std::array kCodes{COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE,
                              COMPRESSION_ZSTD, COMPRESSION_PACKBITS};
  const auto unasked =
      type == SampleType::kF32 ? TiffCompression::kNone : TiffCompression::kDeflate;
  return kCodes.at(static_cast<int>(asked.value_or(unasked)) - 1);
}

// The values of the ExtraSamples tag. Empty where the metadata has the input's own tag.
std::vector<std::uint64_t> ExtraSamples(const Metadata& metadata, const Shape& shape) {
  const ChannelLayout layout = metadata.LayoutOf(shape);
  std::vector<std::uint64_t> kinds(shape.channels - layout.colours, EXTRASAMPLE_UNSPECIFIED);
  if (layout.alpha) kinds.back() = EXTRASAMPLE_UNASSALPHA;
  return metadata.NativeAs<TiffTags>().tags.contains(TIFFTAG_EXTRASAMPLES)
             ? std::vector<std::uint64_t>()
             : kinds;
}

class PageWriter {
 public:
  PageWriter(const Page& page, const EncodeOptions& options)
      : page_(page),
        planes_(page.metadata.NativeAs<TiffTags>().planar ? page.pixels.shape.channels : 1),
        row_bytes_(page.pixels.shape.row_bytes() / planes_),
        strip_rows_(std::max<std::size_t>(1, kStripBytes / row_bytes_)),
        compression_(CompressionCode(options.tiff_compression, page.pixels.shape.type)) {}

  // Overwrites the pixels, as libtiff applies its predictor in place.
  void AppendStrips(std::vector<std::uint8_t>& file, const Cancelled& cancelled) {
    const Shape& shape = page_.pixels.shape;
    std::vector<std::uint8_t> compressed;
    const TiffFile tiff(compressed, "w8");
    for (const auto& [code, value] : Storage())
      tiff.Check(TIFFSetField(tiff.get(), code, value) != 0);
    if (compression_ == COMPRESSION_ADOBE_DEFLATE) TIFFSetField(tiff.get(), TIFFTAG_ZIPQUALITY, 1);
    const std::size_t header = compressed.size();
    std::vector<std::byte> gathered;
    for (int plane = 0; plane < planes_; ++plane) {
      for (std::size_t top = 0; std::cmp_less(top, shape.height); top += strip_rows_) {
        ThrowIfCancelled(cancelled);
        const std::span<std::byte> strip = Strip(plane, top, gathered);
        tiff.Check(TIFFWriteEncodedStrip(tiff.get(), offsets_.size(), strip.data(),
                                         std::ssize(strip)) >= 0);
        offsets_.push_back(file.size());
        sizes_.push_back(compressed.size() - header);
        file.insert(file.end(), compressed.data() + header, compressed.data() + compressed.size());
        compressed.resize(header);
      }
    }
  }

  void AppendDirectory(TagWriter& file) const {
    const Shape& shape = page_.pixels.shape;
    Directory tags{{TIFFTAG_STRIPOFFSETS, file.Offsets(offsets_)},
                   {TIFFTAG_STRIPBYTECOUNTS, file.Offsets(sizes_)}};
    for (const auto& [code, value] : Storage()) {
      const bool each_sample = code == TIFFTAG_BITSPERSAMPLE || code == TIFFTAG_SAMPLEFORMAT;
      tags[code] =
          Tag::Integers(value > 0xFFFF ? TIFF_LONG : TIFF_SHORT,
                        std::vector<std::uint64_t>(each_sample ? shape.channels : 1, value));
    }
    if (const auto kinds = ExtraSamples(page_.metadata, shape); !kinds.empty()) {
      tags[TIFFTAG_EXTRASAMPLES] = Tag::Integers(TIFF_SHORT, kinds);
    }
    PutTiffTags(page_.metadata, file, tags);
    file.AddPage(tags);
  }

 private:
  [[nodiscard]] std::map<std::uint16_t, int> Storage() const {
    const Shape& shape = page_.pixels.shape;
    std::map<std::uint16_t, int> tags{
        {TIFFTAG_IMAGEWIDTH, shape.width},
        {TIFFTAG_IMAGELENGTH, shape.height},
        {TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * SampleBytes(shape.type))},
        {TIFFTAG_COMPRESSION, compression_},
        {TIFFTAG_PHOTOMETRIC, Photometric(page_.metadata.LayoutOf(shape))},
        {TIFFTAG_SAMPLESPERPIXEL, shape.channels},
        {TIFFTAG_ROWSPERSTRIP, static_cast<int>(strip_rows_)},
        {TIFFTAG_PLANARCONFIG, planes_ > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG},
        {TIFFTAG_SAMPLEFORMAT, SampleFormat(shape.type)}};
    if (compression_ != COMPRESSION_NONE && compression_ != COMPRESSION_PACKBITS &&
        shape.type != SampleType::kF32) {
      tags[TIFFTAG_PREDICTOR] = PREDICTOR_HORIZONTAL;
    }
    return tags;
  }

  std::span<std::byte> Strip(int plane, std::size_t top, std::vector<std::byte>& gathered) const {
    const Shape& shape = page_.pixels.shape;
    const std::size_t rows = std::min(strip_rows_, shape.height - top);
    std::byte* first = page_.pixels.data + top * shape.row_bytes();
    if (planes_ == 1) return {first, rows * row_bytes_};
    gathered.resize(rows * row_bytes_);
    GatherChannel({first, {shape.width, static_cast<int>(rows), shape.channels, shape.type}}, plane,
                  gathered.data());
    return gathered;
  }

  const Page& page_;
  int planes_;
  std::size_t row_bytes_;
  std::size_t strip_rows_;
  int compression_;
  std::vector<std::uint64_t> offsets_;
  std::vector<std::uint64_t> sizes_;
};

Encoded EncodeTiff(std::span<const Page> pages, const EncodeOptions& options,
                   const Cancelled& cancelled) {
  std::size_t bytes = 0;
  for (const Page& page : pages) bytes += page.pixels.shape.bytes();
  std::vector<std::uint8_t> file(TagWriter::kHeaderBytes);
  // Growing would hold the file twice for a moment, while memory that is never touched is free.
  file.reserve(bytes + bytes / 32 + kStripBytes);
  std::vector<PageWriter> writers;
  for (const Page& page : pages) {
    if (page.metadata.NativeAs<TiffTags>().premultiplied)
      MultiplyByAlpha(page.pixels, page.metadata.LayoutOf(page.pixels.shape).colours);
    writers.emplace_back(page, options).AppendStrips(file, cancelled);
  }
  TagWriter directories(file, file.size() >= kBigTiffBytes);
  for (const PageWriter& writer : writers) writer.AppendDirectory(directories);
  return {std::move(file), pages.front().pixels.shape};
}

// PutTiffTags leaves a maker note out, as the offsets in it would no longer hold.
void RestrictTiffMetadata(Metadata& metadata, Warnings& warnings) {
  if (HasMakerNote(metadata.exif))
    warnings.push_back(NotWritten("EXIF's maker note", formats::kTiff));
}

}  // namespace

const FormatWriter kTiffWriter{EncodeTiff, RestrictTiffMetadata};

}  // namespace sluice::codecs
