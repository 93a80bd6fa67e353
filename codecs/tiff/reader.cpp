// Calls libtiff itself: OpenCV passes over damaged strips, multiplies colour by alpha, mixes up
// 16-bit planes and drops the profile.

#include <algorithm>
#include <array>
#include <cstring>
#include <format>
#include <utility>

#include "codecs/codec_table.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"
#include "codecs/support/refusals.h"
#include "codecs/tiff/layout.h"
#include "codecs/tiff/tags.h"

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
    throw Corrupt(formats::kTiff, "its palette is missing");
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

    std::byte* corner = pixels.data + top * shape.row_bytes() + left * PixelBytes(shape) +
                        plane * SampleBytes(shape.type);
    for (std::size_t y = 0; y < rows; ++y) {
      CopyRow(&block_[y * row_bytes_], columns, corner + y * shape.row_bytes());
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
      return;
    }
    const std::size_t count = columns * BlockSamples();
    const std::size_t stride = pixel_bytes / BlockSamples();
    if (layout_.bits % 8 == 0) {
      return layout_.sample.Convert(reinterpret_cast<const std::byte*>(in), count, out, stride);
    }
    std::uint32_t window = 0;
    int bits = 0;
    for (std::size_t i = 0; i < count; ++i) {
      for (; bits < layout_.bits; bits += 8) window = window << 8 | *in++;
      bits -= layout_.bits;
      const std::uint16_t sample = window >> bits & ((1U << layout_.bits) - 1);
      std::memcpy(out + i * stride, &sample, sizeof sample);
    }
  }

  TiffFile& tiff_;
  const TiffLayout& layout_;
  std::size_t row_bytes_;
  std::vector<std::uint8_t> block_;
  std::vector<Colour> colours_;
};

// Goes from page to page, past overviews and masks, which are no pages.
class PageWalk {
 public:
  explicit PageWalk(std::span<const std::byte> file, const ProbeOptions& options = {})
      : tiff_(file), tags_(AsText(file)) {
    // Counting follows only the links between directories, which costs far less than reading them.
    if (options.check_page_count) options.check_page_count(TIFFNumberOfDirectories(tiff_.get()));
    if (HasType(FILETYPE_REDUCEDIMAGE)) {
      throw Unsupported(formats::kTiff,
                        "a preview as its first picture, as in a camera's raw file,");
    }
  }

  bool Next(Warnings& warnings) {
    while (TIFFLastDirectory(tiff_.get()) == 0) {
      tiff_.Check(TIFFReadDirectory(tiff_.get()) != 0);
      if (!HasType(FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) return true;
      WarnOnce(warnings, HasType(FILETYPE_MASK) ? "the TIFF's mask was dropped"
                                                : "the TIFF's overviews were dropped");
    }
    return false;
  }

  Directory Tags() { return tags_.Read(TIFFCurrentDirOffset(tiff_.get())); }

  PageInfo Describe() {
    const TiffLayout layout = ReadTiffLayout(tiff_);
    // Blocks that reach far past the picture take time to decode that its shape does not announce.
    spare_samples_ = std::min(spare_samples_ + 32 * layout.shape.samples(), std::size_t{1} << 59);
    if (layout.CoveredSamples() > spare_samples_) {
      throw Corrupt(formats::kTiff, "the size of its strips or tiles does not fit the picture");
    }
    spare_samples_ -= layout.CoveredSamples();
    const Directory tags = Tags();
    return {layout.shape, layout.channel_layout, OrientationIn(tags), NodataIn(tags)};
  }

  Decoded Decode(ImageView pixels, const Cancelled& cancelled) {
    const TiffLayout layout = ReadTiffLayout(tiff_);
    const bool cmyk_to_rgb = CheckBufferAsksForRgb(pixels, {layout.shape, layout.channel_layout});
    std::vector<std::byte> inks(cmyk_to_rgb ? layout.shape.bytes() : 0);
    const ImageView stored{cmyk_to_rgb ? inks.data() : pixels.data, layout.shape};
    ReadBlocks(layout, stored, cancelled);

    const auto native = std::make_shared<TiffTags>();
    Decoded decoded = ReadTiffTags(tags_, TIFFCurrentDirOffset(tiff_.get()), *native);
    auto& [metadata, warnings] = decoded;
    metadata.native = native;
    // Only the first page has the description that makes a stack's resolution a scale.
    if (!calibrated_) calibrated_ = native->calibrated;
    native->calibrated |= *calibrated_;
    metadata.lossless = !layout.lossy;
    native->planar = layout.planes > 1;
    native->expanded = layout.indexed;
    native->premultiplied =
        layout.premultiplied && DivideByAlpha(stored, layout.channel_layout.colours);
    if (layout.premultiplied && !native->premultiplied) {
      warnings.emplace_back(
          "the TIFF calls its alpha premultiplied, but has colours that exceed it: they were "
          "filtered as stored");
    }
    Directory& tags = native->tags;
    if (const auto extra = tags.find(TIFFTAG_EXTRASAMPLES);
        extra != tags.end() &&
        std::cmp_not_equal(extra->second.count(),
                           layout.shape.channels - layout.channel_layout.colours)) {
      tags.erase(extra);
    }
    if (layout.sample.loses_digits()) warnings.push_back(layout.sample.LostDigitsWarning());
    if (const auto nodata = NodataIn(tags); nodata && layout.sample.loses_digits()) {
      tags[TIFFTAG_GDAL_NODATA] = Tag::Text(std::format("{}", static_cast<double>(*nodata)));
    }
    if (layout.photometric == PHOTOMETRIC_PALETTE && tags.erase(TIFFTAG_IMAGEDESCRIPTION) > 0) {
      warnings.emplace_back(
          "the TIFF's description of its axes was dropped: its palette became RGB");
    }
    if (cmyk_to_rgb) {
      CmykToRgb(stored, pixels.data);
      metadata.icc.clear();
      warnings.emplace_back(kCmykWarning);
    }
    return decoded;
  }

 private:
  [[nodiscard]] bool HasType(std::uint32_t bits) const {
    return (tiff_.Tag<std::uint32_t>(TIFFTAG_SUBFILETYPE, 0) & bits) != 0;
  }

  void ReadBlocks(const TiffLayout& layout, ImageView pixels, const Cancelled& cancelled) {
    BlockReader blocks(tiff_, layout);
    const std::size_t width = layout.shape.width;
    const std::size_t height = layout.shape.height;
    for (int plane = 0; plane < layout.planes; ++plane) {
      for (std::size_t top = 0; top < height; top += layout.block_height) {
        for (std::size_t left = 0; left < width; left += layout.block_width) {
          ThrowIfCancelled(cancelled);
          blocks.Read(left, top, plane, pixels);
        }
      }
    }
  }

  TiffFile tiff_;
  TagReader tags_;
  std::optional<bool> calibrated_;
  std::size_t spare_samples_ = std::size_t{4} * 8192 * 8192;
};

FileInfo ProbeTiff(std::span<const std::byte> file, const ProbeOptions& options) {
  PageWalk walk(file, options);
  FileInfo info{.pages = {walk.Describe()}};
  const Directory first = walk.Tags();
  Warnings ignored;  // Decoding gives them again.
  while (walk.Next(ignored)) info.pages.push_back(walk.Describe());
  CheckNoHiddenPages(first, info.pages.size());
  return info;
}

Warnings DecodeTiff(std::span<const std::byte> file, std::span<Page> pages,
                    const Cancelled& cancelled) {
  PageWalk walk(file);
  Warnings warnings;
  for (Page& page : pages) {
    Decoded decoded = walk.Decode(page.pixels, cancelled);
    page.metadata = std::move(decoded.metadata);
    for (const std::string& warning : decoded.warnings) WarnOnce(warnings, warning);
    walk.Next(warnings);
  }
  return warnings;
}

}  // namespace

const FormatReader kTiffReader{ProbeTiff, DecodeTiff};

}  // namespace sluice::codecs
