// Calls libtiff itself: OpenCV passes over damaged strips, multiplies colour by alpha, mixes up
// 16-bit planes and drops the profile.

#include <algorithm>
#include <array>
#include <cstring>

#include "codecs/pixels.h"
#include "codecs/readers.h"
#include "codecs/refusals.h"
#include "codecs/tiff_layout.h"

namespace sluice::codecs {
namespace {

using Colour = std::array<std::uint8_t, 3>;

// What each value of an indexed sample stands for.
std::vector<Colour> ColourTable(const TiffFile& tiff, const TiffLayout& layout) {
  const int count = 1 << layout.bits;
  std::vector<Colour> table(count);
  if (layout.photometric != PHOTOMETRIC_PALETTE) {
    for (int i = 0; i < count; ++i) table[i].fill(i * 255 / (count - 1));
    if (layout.photometric == PHOTOMETRIC_MINISWHITE) std::ranges::reverse(table);
    return table;
  }
  const std::uint16_t* red = nullptr;
  const std::uint16_t* green = nullptr;
  const std::uint16_t* blue = nullptr;
  if (TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 0) {
    throw Corrupt(Format::kTiff, "its palette is missing");
  }
  // Entries have 16 bits, but some writers fill only the low 8.
  int all_bits = 0;
  for (int i = 0; i < count; ++i) all_bits |= red[i] | green[i] | blue[i];
  const auto narrow = [&](int entry) {
    return static_cast<std::uint8_t>(all_bits > 255 ? entry >> 8 : entry);
  };
  for (int i = 0; i < count; ++i) table[i] = {narrow(red[i]), narrow(green[i]), narrow(blue[i])};
  return table;
}

class BlockReader {
 public:
  BlockReader(TiffFile& tiff, const TiffLayout& layout)
      : tiff_(tiff),
        layout_(layout),
        row_bytes_((layout.block_width * BlockSamples() * layout.bits + 7) / 8),
        block_(row_bytes_ * layout.block_height) {
    if (layout.indexed) colours_ = ColourTable(tiff, layout);
  }

  // Copies one plane of the block whose first pixel is at `left` and `top` to its place.
  void Read(std::size_t left, std::size_t top, int plane, ImageView pixels) {
    const Shape& shape = pixels.shape;
    const std::size_t columns = std::min(layout_.block_width, shape.width - left);
    const std::size_t rows = std::min(layout_.block_height, shape.height - top);
    const auto size = static_cast<tmsize_t>(rows * row_bytes_);
    tiff_.AllowReading(2 * block_.size());  // Equal blocks may be stored once.
    TIFF* tiff = tiff_.get();
    const tmsize_t read =
        layout_.tiled
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block_.data(),
                                  std::ssize(block_))
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block_.data(), size);
    tiff_.Check(read >= size);

    std::byte* corner = pixels.data + top * RowBytes(shape) + left * PixelBytes(shape) +
                        plane * SampleBytes(shape.type);
    for (std::size_t y = 0; y < rows; ++y) {
      CopyRow(&block_[y * row_bytes_], columns, corner + y * RowBytes(shape));
    }
  }

 private:
  [[nodiscard]] int BlockSamples() const {
    return layout_.indexed || layout_.planes > 1 ? 1 : layout_.shape.channels;
  }

  void CopyRow(const std::uint8_t* in, std::size_t columns, std::byte* out) const {
    const std::size_t pixel_bytes = PixelBytes(layout_.shape);
    if (layout_.indexed) {
      for (std::size_t x = 0, bit = 0; x < columns; ++x, bit += layout_.bits) {
        const std::size_t index = in[bit / 8] >> (8 - layout_.bits - bit % 8);
        std::memcpy(out + x * pixel_bytes, colours_[index % colours_.size()].data(), pixel_bytes);
      }
    } else if (layout_.planes > 1) {
      const std::size_t sample_bytes = SampleBytes(layout_.shape.type);
      for (std::size_t x = 0; x < columns; ++x) {
        std::memcpy(out + x * pixel_bytes, in + x * sample_bytes, sample_bytes);
      }
    } else {
      std::memcpy(out, in, columns * pixel_bytes);
    }
  }

  TiffFile& tiff_;
  const TiffLayout& layout_;
  std::size_t row_bytes_;
  std::vector<std::uint8_t> block_;
  std::vector<Colour> colours_;
};

std::vector<std::uint8_t> BytesOfTag(const TiffFile& tiff, std::uint32_t tag) {
  std::uint32_t size = 0;
  const std::uint8_t* data = nullptr;
  TIFFGetField(tiff.get(), tag, &size, &data);
  return {data, data + size};
}

std::vector<std::string> LostTags(const TiffFile& tiff) {
  const auto has_any = [&](std::initializer_list<std::uint32_t> tags) {
    for (int i = 0; i < TIFFGetTagListCount(tiff.get()); ++i) {
      if (std::ranges::count(tags, TIFFGetTagListEntry(tiff.get(), i)) > 0) return true;
    }
    return false;
  };
  constexpr std::uint32_t kGeoTiePoints = 33922;
  constexpr std::uint32_t kGeoTransformation = 34264;
  constexpr std::uint32_t kGeoKeys = 34735;
  std::vector<std::string> warnings;
  if (has_any({TIFFTAG_EXIFIFD, TIFFTAG_GPSIFD})) {
    warnings.emplace_back("the TIFF's EXIF tags were dropped");
  }
  if (has_any({kGeoTiePoints, kGeoTransformation, kGeoKeys})) {
    warnings.emplace_back("the GeoTIFF tags were dropped");
  }
  if (has_any({TIFFTAG_GDAL_NODATA})) {
    warnings.emplace_back("the no-data value was dropped, and filtered like any other");
  }
  return warnings;
}

}  // namespace

Shape ProbeTiff(std::span<const std::byte> file) { return ReadTiffLayout(TiffFile(file)).shape; }

Decoded DecodeTiff(std::span<const std::byte> file, ChannelOrder order, ImageView pixels) {
  TiffFile tiff(file);
  const TiffLayout layout = ReadTiffLayout(tiff);
  CheckBuffer(pixels, layout.shape);

  BlockReader blocks(tiff, layout);
  const std::size_t width = layout.shape.width;
  const std::size_t height = layout.shape.height;
  for (int plane = 0; plane < layout.planes; ++plane) {
    for (std::size_t top = 0; top < height; top += layout.block_height) {
      for (std::size_t left = 0; left < width; left += layout.block_width) {
        blocks.Read(left, top, plane, pixels);
      }
    }
  }
  if (order == ChannelOrder::kBgr) SwapRedAndBlue(pixels);

  Decoded decoded{.metadata = {.icc = BytesOfTag(tiff, TIFFTAG_ICCPROFILE),
                               .xmp = BytesOfTag(tiff, TIFFTAG_XMLPACKET),
                               .orientation = tiff.Tag<std::uint16_t>(TIFFTAG_ORIENTATION, 1)},
                  .warnings = LostTags(tiff)};
  if (layout.has_overviews) decoded.warnings.emplace_back("the TIFF's overviews were dropped");
  return decoded;
}

}  // namespace sluice::codecs
