// libtiff compresses the blocks, and TagWriter adds the directories after them all. So the pages of
// an uncompressed stack follow one another, as ImageJ takes for granted.

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "codecs/codec_table.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/pixels.h"
#include "codecs/tiff/file.h"
#include "codecs/tiff/storage.h"
#include "codecs/tiff/tags.h"

namespace sluice::codecs {
namespace {

int SampleFormat(SampleType type) {
  if (type == SampleType::kF32) return SAMPLEFORMAT_IEEEFP;
  return type == SampleType::kI16 ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

int Photometric(const Page& page) {
  const ChannelLayout layout = page.metadata.LayoutOf(page.pixels.shape);
  if (layout.cmyk()) return PHOTOMETRIC_SEPARATED;
  if (layout.colours == 3) return PHOTOMETRIC_RGB;
  if (!page.metadata.palette.empty() && SampleFormat(page.pixels.shape.type) == SAMPLEFORMAT_UINT)
    return PHOTOMETRIC_PALETTE;
  return page.metadata.zero_is_white ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK;
}

// All the reds, then the greens, then the blues.
Tag ColourMapTag(std::span<const PaletteEntry> palette, std::size_t entries) {
  std::vector<std::uint64_t> map(3 * entries);
  for (std::size_t i = 0; i < std::min(entries, palette.size()); ++i) {
    map[i] = palette[i].red;
    map[entries + i] = palette[i].green;
    map[2 * entries + i] = palette[i].blue;
  }
  return Tag::Integers(TIFF_SHORT, map);
}

// Writes one directory of the file: a page's samples, or its mask.
class TiffDirectoryWriter {
 public:
  enum class Part { kSamples, kMask };

  TiffDirectoryWriter(const Page& page, const TiffStorage& storage, Part part)
      : page_(page), storage_(storage), mask_(part == Part::kMask) {
    if (!mask_) return;
    storage_.shape = {storage.shape.width, storage.shape.height, 1, SampleType::kU8};
    storage_.planes = 1;
    storage_.predictor = false;
  }

  // Overwrites the samples, as libtiff applies its predictor in place.
  void AppendBlocks(std::vector<std::uint8_t>& file, const Cancelled& cancelled) {
    std::vector<std::uint8_t> compressed;
    const TiffFile tiff(compressed, "w8");
    for (const auto& [code, value] : StorageTags())
      tiff.Check(TIFFSetField(tiff.get(), code, value) != 0);
    if (storage_.compression == COMPRESSION_ADOBE_DEFLATE)
      TIFFSetField(tiff.get(), TIFFTAG_ZIPQUALITY, 1);
    const auto write = storage_.tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
    const std::size_t header = compressed.size();
    const std::size_t width = storage_.shape.width;
    const std::size_t height = storage_.shape.height;
    std::vector<std::byte> gathered;
    for (int plane = 0; plane < storage_.planes; ++plane) {
      for (std::size_t top = 0; top < height; top += storage_.block_height) {
        for (std::size_t left = 0; left < width; left += storage_.block_width) {
          ThrowIfCancelled(cancelled);
          const std::span<std::byte> block = Block(plane, left, top, gathered);
          tiff.Check(write(tiff.get(), offsets_.size(), block.data(), std::ssize(block)) >= 0);
          offsets_.push_back(file.size());
          sizes_.push_back(compressed.size() - header);
          file.insert(file.end(), compressed.data() + header,
                      compressed.data() + compressed.size());
          compressed.resize(header);
        }
      }
    }
  }

  // Replaces the page's own number and count of pages.
  void Renumber(std::size_t number, std::size_t pages) {
    page_number_ = Tag::Integers(TIFF_SHORT, {number, pages});
  }

  void AppendDirectory(TagWriter& file) const {
    Directory tags{
        {storage_.tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS, file.Offsets(offsets_)},
        {storage_.tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS, file.Offsets(sizes_)}};
    for (const auto& [code, value] : StorageTags()) {
      const bool each_sample = code == TIFFTAG_BITSPERSAMPLE || code == TIFFTAG_SAMPLEFORMAT;
      tags[code] = Tag::Integers(
          value > 0xFFFF ? TIFF_LONG : TIFF_SHORT,
          std::vector<std::uint64_t>(each_sample ? storage_.shape.channels : 1, value));
    }
    if (mask_) {
      tags[TIFFTAG_SUBFILETYPE] = Tag::Integers(TIFF_LONG, {FILETYPE_MASK});
    } else {
      DescribeChannels(tags);
      if (page_number_) tags[TIFFTAG_PAGENUMBER] = *page_number_;
      PutTiffTags(page_.metadata, file, tags);
    }
    file.AddPage(tags);
  }

  // ImageJ takes directories for a plain stack wherever their pixels begin one picture apart,
  // whatever their tags say. Whether that would mislead it if `next` began at `offset`.
  [[nodiscard]] bool WouldSeemContiguous(const TiffDirectoryWriter& next, std::size_t place,
                                         std::size_t offset) const {
    const Shape& shape = storage_.shape;
    const bool colour = shape.channels == 3 || shape.channels == 4;
    // 16-bit colour is exempt, and its compressed pages must have no gaps.
    if (colour && shape.type != SampleType::kU8 && storage_.planes == 1) return false;
    const bool plain =
        storage_.compression == COMPRESSION_NONE && !next.mask_ && next.storage_.shape == shape;
    const std::size_t picture = shape.bytes() / (colour ? 1 : shape.channels);
    return !plain && offset == offsets_.front() + place * picture;
  }

 private:
  [[nodiscard]] int bits() const {
    return mask_ ? 1 : static_cast<int>(8 * SampleBytes(storage_.shape.type));
  }

  [[nodiscard]] std::map<std::uint16_t, int> StorageTags() const {
    const Shape& shape = storage_.shape;
    std::map<std::uint16_t, int> tags{
        {TIFFTAG_IMAGEWIDTH, shape.width},
        {TIFFTAG_IMAGELENGTH, shape.height},
        {TIFFTAG_BITSPERSAMPLE, bits()},
        {TIFFTAG_COMPRESSION, storage_.compression},
        {TIFFTAG_PHOTOMETRIC, mask_ ? PHOTOMETRIC_MASK : Photometric(page_)},
        {TIFFTAG_SAMPLESPERPIXEL, shape.channels},
        {storage_.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
         static_cast<int>(storage_.block_height)},
        {TIFFTAG_PLANARCONFIG, storage_.planes > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG},
        {TIFFTAG_SAMPLEFORMAT, SampleFormat(shape.type)}};
    if (storage_.tiled) tags[TIFFTAG_TILEWIDTH] = static_cast<int>(storage_.block_width);
    if (storage_.predictor) tags[TIFFTAG_PREDICTOR] = PREDICTOR_HORIZONTAL;
    return tags;
  }

  void DescribeChannels(Directory& tags) const {
    const Metadata& metadata = page_.metadata;
    const ChannelLayout layout = metadata.LayoutOf(page_.pixels.shape);
    if (!metadata.palette.empty() && layout.colours == 1) {
      // Signed and float samples cannot be indices, so theirs is a lookup table as ImageJ has it.
      const bool indices = Photometric(page_) == PHOTOMETRIC_PALETTE;
      tags[TIFFTAG_COLORMAP] = ColourMapTag(metadata.palette, indices ? 1 << bits() : 256);
    }
    std::vector<std::uint64_t> kinds(storage_.shape.channels - layout.colours,
                                     EXTRASAMPLE_UNSPECIFIED);
    if (kinds.empty()) return;
    if (layout.alpha && !layout.mask) kinds.back() = EXTRASAMPLE_UNASSALPHA;
    const Directory& own = metadata.NativeAs<TiffTags>().tags;
    const auto stated = own.find(TIFFTAG_EXTRASAMPLES);
    const bool fits = stated != own.end() && stated->second.count() == kinds.size();
    tags[TIFFTAG_EXTRASAMPLES] = fits ? stated->second : Tag::Integers(TIFF_SHORT, kinds);
  }

  // The block whose first pixel is at `left` and `top`. A tile is filled up with zeros.
  std::span<std::byte> Block(int plane, std::size_t left, std::size_t top,
                             std::vector<std::byte>& gathered) const {
    const Shape& shape = page_.pixels.shape;
    const std::size_t columns = std::min(storage_.block_width, shape.width - left);
    const std::size_t rows = std::min(storage_.block_height, shape.height - top);
    std::byte* corner = page_.pixels.data + top * shape.row_bytes() + left * PixelBytes(shape);
    const std::size_t samples = storage_.shape.channels / storage_.planes;
    const std::size_t row_bytes = (storage_.block_width * samples * bits() + 7) / 8;
    if (!mask_ && !storage_.tiled && row_bytes == shape.row_bytes())
      return {corner, rows * row_bytes};
    gathered.assign((storage_.tiled ? storage_.block_height : rows) * row_bytes, std::byte{0});
    for (std::size_t y = 0; y < rows; ++y) {
      const ConstImageView row{corner + y * shape.row_bytes(),
                               {static_cast<int>(columns), 1, shape.channels, shape.type}};
      GatherRow(row, plane, &gathered[y * row_bytes]);
    }
    return gathered;
  }

  void GatherRow(ConstImageView row, int plane, std::byte* out) const {
    if (storage_.planes > 1) return GatherChannel(row, plane, out);
    const std::size_t stride = PixelBytes(row.shape);
    const std::size_t width = row.shape.width;
    if (mask_) {
      const std::size_t bytes = SampleBytes(row.shape.type);
      for (std::size_t x = 0; x < width; ++x) {
        const std::span sample(row.data + (x + 1) * stride - bytes, bytes);
        if (std::ranges::any_of(sample, [](std::byte byte) { return byte != std::byte{0}; }))
          out[x / 8] |= std::byte{0x80} >> x % 8;
      }
    } else if (const std::size_t kept = PixelBytes(storage_.shape); kept < stride) {
      for (std::size_t x = 0; x < width; ++x)
        std::memcpy(out + x * kept, row.data + x * stride, kept);
    } else {
      std::memcpy(out, row.data, width * stride);
    }
  }

  const Page& page_;
  TiffStorage storage_;
  bool mask_;
  std::optional<Tag> page_number_;
  std::vector<std::uint64_t> offsets_;
  std::vector<std::uint64_t> sizes_;
};

// Whether the input's page numbers count overviews or masks, which are no pages of the result.
bool CountsOtherDirectories(const TiffTags& first) {
  const auto number = first.tags.find(TIFFTAG_PAGENUMBER);
  return !first.is_page.empty() && number != first.tags.end() &&
         number->second.Number(1) == static_cast<double>(first.is_page.size());
}

// ImageJ cannot open a BigTIFF, so only a file that a plain one's offsets cannot reach becomes one.
void AppendTiffDirectories(std::span<const TiffDirectoryWriter> writers,
                           std::vector<std::uint8_t>& file) {
  const std::size_t pixels_end = file.size();
  for (const bool big : {false, true}) {
    file.resize(pixels_end);
    TagWriter directories(file, big);
    for (const TiffDirectoryWriter& writer : writers) writer.AppendDirectory(directories);
    if (file.size() <= std::numeric_limits<std::uint32_t>::max()) return;
  }
}

Encoded EncodeTiff(std::span<const Page> pages, const EncodeOptions& options,
                   const Cancelled& cancelled) {
  using Part = TiffDirectoryWriter::Part;
  constexpr std::size_t kDirectoryBytes = 4096;
  const bool renumber = CountsOtherDirectories(pages.front().metadata.NativeAs<TiffTags>());
  std::vector<TiffDirectoryWriter> writers;
  std::size_t bytes = 0;
  for (const Page& page : pages) {
    const ChannelLayout layout = page.metadata.LayoutOf(page.pixels.shape);
    if (page.metadata.NativeAs<TiffTags>().premultiplied)
      MultiplyByAlpha(page.pixels, layout.colours);
    const TiffStorage storage = ChooseTiffStorage(page, pages, options);
    writers.emplace_back(page, storage, Part::kSamples);
    if (renumber) writers.back().Renumber(&page - pages.data(), pages.size());
    if (layout.mask) writers.emplace_back(page, storage, Part::kMask);
    bytes += storage.CoveredBytes() + page.metadata.bytes() + kDirectoryBytes;
    if (layout.mask) bytes += storage.CoveredBytes() / 8;
  }
  std::vector<std::uint8_t> file(TagWriter::kHeaderBytes);
  // Growing would hold the file twice for a moment, while memory that is never touched is free.
  file.reserve(bytes + bytes / 32);
  for (std::size_t i = 0; i < writers.size(); ++i) {
    if (i > 0 && writers.front().WouldSeemContiguous(writers[i], i, file.size()))
      file.resize(file.size() + 2);
    writers[i].AppendBlocks(file, cancelled);
  }
  AppendTiffDirectories(writers, file);
  return {std::move(file), pages.front().pixels.shape};
}

void RestrictTiffMetadata(Metadata& metadata, Warnings& warnings) {
  // PutTiffTags leaves a maker note out, as the offsets in it would no longer hold.
  if (HasMakerNote(metadata.exif))
    warnings.push_back(NotWritten("EXIF's maker note", formats::kTiff));
  // A ColorMap has no alpha, but GDAL shows the no-data value's entry as transparent.
  for (std::size_t i = 0; i < metadata.palette.size(); ++i) {
    if (metadata.palette[i].alpha != PaletteEntry{}.alpha &&
        metadata.nodata != static_cast<float>(i))
      return warnings.push_back(NotWritten("palette's transparency", formats::kTiff));
  }
}

}  // namespace

const FormatWriter kTiffWriter{EncodeTiff, RestrictTiffMetadata};

}  // namespace sluice::codecs
