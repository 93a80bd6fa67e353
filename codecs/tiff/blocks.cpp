#include "codecs/tiff/blocks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <vector>

#include "codecs/codec.h"
#include "codecs/support/inflate.h"
#include "codecs/support/pixels.h"
#include "codecs/support/refusals.h"
#include "codecs/tiff/predictor.h"
#include "codecs/tiff/samples.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

class BlockReader {
 public:
  explicit BlockReader(const TiffBlocks& page)
      : page_(page),
        layout_(page.layout),
        converter_(layout_, page.nodata),
        samples_(layout_.planes > 1 ? 1 : layout_.shape.channels),
        row_bytes_((layout_.block_width * samples_ * layout_.bits + 7) / 8),
        in_place_(!layout_.tiled && layout_.planes == 1 && converter_.only_copies()),
        block_(in_place_ ? 0 : row_bytes_ * layout_.block_height) {}

  // Puts one plane of the block whose first pixel is at `left` and `top` in its place. Returns
  // whether the file has the block.
  bool Read(std::size_t left, std::size_t top, int plane, ImageView pixels) {
    const Shape& shape = pixels.shape;
    const std::size_t count = std::min(layout_.block_width, shape.width - left) * samples_;
    const std::size_t rows = std::min(layout_.block_height, shape.height - top);
    const std::size_t stride = PixelBytes(shape) / samples_;
    std::byte* corner = pixels.data + top * shape.row_bytes() + left * PixelBytes(shape) +
                        plane * SampleBytes(shape.type);
    TIFF* tiff = page_.tiff.get();
    const std::uint32_t index = layout_.tiled ? TIFFComputeTile(tiff, left, top, 0, plane)
                                              : TIFFComputeStrip(tiff, top, plane);
    if (IsLeftOut(index)) {
      const float fill = ToFloat(page_.nodata.value_or(0));
      for (std::size_t y = 0; y < rows; ++y) {
        FillSamples(corner + y * shape.row_bytes(), shape.type, count, stride, fill);
      }
      return false;
    }
    const bool whole = layout_.tiled && layout_.compression != COMPRESSION_NONE;
    Decode(index, {in_place_ ? corner : block_.data(), whole ? block_.size() : rows * row_bytes_});
    for (std::size_t y = 0; y < rows && !in_place_; ++y) {
      converter_.Convert(&block_[y * row_bytes_], count, corner + y * shape.row_bytes(), stride);
    }
    return true;
  }

 private:
  [[nodiscard]] bool IsLeftOut(std::uint32_t index) const {
    if (TIFFGetStrileOffset(page_.tiff.get(), index) != 0) return false;
    // libtiff also gives zero for a block that the directory does not list.
    const auto lists = [&](std::uint16_t code) {
      return page_.tags.contains(code) && index < page_.tags.at(code).count();
    };
    if (!(lists(TIFFTAG_TILEOFFSETS) || lists(TIFFTAG_STRIPOFFSETS)) ||
        TIFFGetStrileByteCount(page_.tiff.get(), index) != 0) {
      throw Corrupt(formats::kTiff, "it lacks some of its strips or tiles");
    }
    return true;
  }

  // libtiff takes a Deflate stream that overruns its block for sound, and leaves bytes unwritten.
  // It is left only the predictors that it will refuse.
  [[nodiscard]] std::optional<TiffRows> DeflatedRows() const {
    const int method = layout_.compression;
    if (method != COMPRESSION_ADOBE_DEFLATE && method != COMPRESSION_DEFLATE) return std::nullopt;
    const TiffRows rows{.row_bytes = row_bytes_,
                        .samples = samples_,
                        .sample_bytes = layout_.bits % 8 == 0 ? layout_.bits / 8 : 1,
                        .predictor = page_.tiff.Tag<std::uint16_t>(TIFFTAG_PREDICTOR, 1),
                        .swapped = TIFFIsByteSwapped(page_.tiff.get()) != 0};
    const bool floats = layout_.sample.kind == StoredSample::Kind::kFloat;
    const bool words = layout_.bits >= 8 && std::has_single_bit<unsigned>(layout_.bits);
    const bool known = rows.predictor == PREDICTOR_NONE ||
                       (rows.predictor == PREDICTOR_HORIZONTAL && words) ||
                       (rows.predictor == PREDICTOR_FLOATINGPOINT && floats);
    return known ? std::optional(rows) : std::nullopt;
  }

  // A block's stated length may reach past the end of the file, while all its samples are there.
  void Decode(std::uint32_t index, std::span<std::byte> out) {
    TiffFile& tiff = page_.tiff;
    std::size_t length = TIFFGetStrileByteCount(tiff.get(), index);
    if (layout_.compression == COMPRESSION_NONE) length = std::min(length, out.size());
    tiff.AllowReading(2 * out.size());  // Equal blocks may be stored once.
    std::span in = tiff.Take(TIFFGetStrileOffset(tiff.get(), index) + page_.shift, length);
    tiff.Check(!in.empty());
    // libtiff writes to its input only to reverse the bits of each byte.
    if (tiff.Tag<std::uint16_t>(TIFFTAG_FILLORDER, 0) == FILLORDER_LSB2MSB) {
      copy_.assign(in.begin(), in.end());
      in = copy_;
    }
    if (const std::optional<TiffRows> rows = DeflatedRows()) {
      if (!InflateInto(in, out)) tiff.Refuse("its compressed samples are damaged");
      return UndoTiffPredictor(*rows, out);
    }
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
    tiff.Check(TIFFReadFromUserBuffer(tiff.get(), index, const_cast<std::byte*>(in.data()),
                                      std::ssize(in), out.data(), std::ssize(out)) != 0);
  }

  const TiffBlocks& page_;
  const TiffLayout& layout_;
  TiffSampleConverter converter_;
  int samples_;  // Of a pixel, in one block.
  std::size_t row_bytes_;
  bool in_place_;  // A block is laid out as the pixels are.
  std::vector<std::byte> block_;
  std::vector<std::byte> copy_;
};

// A row of blocks at a time, as libtiff decodes each block that it is asked for a part of.
void RenderBlocks(const TiffBlocks& page, ImageView pixels, const Cancelled& cancelled) {
  const Shape& shape = pixels.shape;
  TIFFRGBAImage image{};
  std::array<char, 1024> reason{};
  if (TIFFRGBAImageBegin(&image, page.tiff.get(), 1, reason.data()) == 0) {
    throw Unsupported(formats::kTiff, "this kind of YCbCr (" + Printable(reason.data()) + ")");
  }
  const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> end(&image, TIFFRGBAImageEnd);
  image.req_orientation = image.orientation;
  const std::size_t height = std::min<std::size_t>(page.layout.block_height, shape.height);
  std::vector<std::uint32_t> rgba(height * shape.width);
  std::byte* out = pixels.data;
  for (std::size_t top = 0; std::cmp_less(top, shape.height); top += height) {
    ThrowIfCancelled(cancelled);
    const std::size_t rows = std::min(height, shape.height - top);
    page.tiff.AllowReading(2 * rows * shape.row_bytes());
    image.row_offset = static_cast<int>(top);
    page.tiff.Check(TIFFRGBAImageGet(&image, rgba.data(), shape.width, rows) != 0);
    for (std::size_t i = 0; i < rows * shape.width; ++i, out += shape.channels) {
      std::memcpy(out, &rgba[i], shape.channels);
    }
  }
}

}  // namespace

bool ReadTiffBlocks(const TiffBlocks& page, ImageView pixels, const Cancelled& cancelled) {
  const TiffLayout& layout = page.layout;
  if (layout.rendered) {
    RenderBlocks(page, pixels, cancelled);
    return false;
  }
  BlockReader blocks(page);
  const std::size_t width = layout.shape.width;
  const std::size_t height = layout.shape.height;
  bool sparse = false;
  for (int plane = 0; plane < layout.planes; ++plane) {
    for (std::size_t top = 0; top < height; top += layout.block_height) {
      for (std::size_t left = 0; left < width; left += layout.block_width) {
        ThrowIfCancelled(cancelled);
        sparse |= !blocks.Read(left, top, plane, pixels);
      }
    }
  }
  return sparse;
}

}  // namespace sluice::codecs
