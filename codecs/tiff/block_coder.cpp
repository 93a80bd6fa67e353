#include "codecs/tiff/block_coder.h"

#include <algorithm>
#include <cstring>

#include "codecs/compression/deflate.h"
#include "codecs/support/pixels.h"
#include "codecs/support/windows.h"
#include "codecs/tiff/cloud.h"
#include "codecs/tiff/predictor.h"
#include "codecs/tiff/tags.h"

namespace sluice::codecs {
namespace {

std::span<const std::uint8_t> AsOctets(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

std::span<const std::uint8_t> Predicted(const TiffPart& part, std::span<std::byte> block) {
  if (part.storage.predictor)
    ApplyTiffPredictor({part.block_row_bytes(), part.samples(), part.bits() / 8}, block);
  return AsOctets(block);
}

// Sets a bit for each sample that is not zero, in `count` channels from `first` on.
void GatherBits(ConstImageView row, int first, int count, std::byte* out) {
  const std::size_t bytes = SampleBytes(row.shape.type);
  std::size_t bit = 0;
  for (int x = 0; x < row.shape.width; ++x) {
    for (int c = first; c < first + count; ++c, ++bit) {
      const std::span sample(row.data + x * PixelBytes(row.shape) + c * bytes, bytes);
      if (std::ranges::any_of(sample, [](std::byte byte) { return byte != std::byte{0}; }))
        out[bit / 8] |= std::byte{0x80} >> bit % 8;
    }
  }
}

}  // namespace

void GatherTiffRow(const TiffPart& part, ConstImageView row, int plane, std::byte* out) {
  if (part.bits() == 1)
    return GatherBits(row, part.mask ? row.shape.channels - 1 : plane, part.samples(), out);
  if (part.storage.planes > 1) return GatherChannel(row, plane, out);
  const std::size_t stride = PixelBytes(row.shape);
  const std::size_t width = row.shape.width;
  if (const std::size_t kept = PixelBytes(part.storage.shape); kept < stride) {
    for (std::size_t x = 0; x < width; ++x)
      std::memcpy(out + x * kept, row.data + x * stride, kept);
  } else {
    std::memcpy(out, row.data, width * stride);
  }
}

void PremultiplyForTiff(const Page& page, ImageView pixels) {
  if (!page.metadata.NativeAs<TiffTags>().premultiplied) return;
  for (int y = 0; y < pixels.shape.height; ++y) {
    MultiplyByAlpha(WindowOf(pixels, {0, y, pixels.shape.width, 1}),
                    page.metadata.LayoutOf(pixels.shape).colours);
  }
}

TiffBlockCoder::Compressor::Compressor(const TiffPart& of) : part(&of) {
  for (const auto& [code, value] : of.StorageTags())
    tiff.Check(TIFFSetField(tiff.get(), code, value) != 0);
}

// A tile is filled up with zeros.
std::span<std::byte> TiffBlockCoder::Gather(const TiffPart& part, std::size_t index,
                                            ImageView pixels) {
  const Shape& shape = pixels.shape;
  const std::size_t row_bytes = part.block_row_bytes();
  const std::size_t bytes = part.BytesOf(index);
  const bool whole = part.bits() > 1 && std::cmp_equal(shape.width, part.storage.block_width) &&
                     bytes == shape.height * row_bytes;
  if (whole && row_bytes == shape.row_bytes() && ConstImageView(pixels).packed())
    return {pixels.data, bytes};
  if (!whole) gathered_.clear();
  gathered_.resize(bytes);
  const auto plane = static_cast<int>(index / part.blocks_in_plane());
  for (int y = 0; y < shape.height; ++y)
    GatherTiffRow(part, WindowOf(pixels, {0, y, shape.width, 1}), plane, &gathered_[y * row_bytes]);
  return gathered_;
}

void TiffBlockCoder::Compress(const TiffPart& part, std::size_t index, std::span<std::byte> block,
                              std::vector<std::uint8_t>& out) {
  std::unique_ptr<Compressor>& compressor = compressors_[{part.halvings, part.mask}];
  if (!compressor || compressor->part != &part) compressor = std::make_unique<Compressor>(part);
  std::vector<std::uint8_t>& file = compressor->file;
  const auto header = std::ssize(file);
  const auto write = part.storage.tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
  compressor->tiff.Check(write(compressor->tiff.get(), index, block.data(), std::ssize(block)) >=
                         0);
  out.insert(out.end(), file.begin() + header, file.end());
  file.resize(header);
}

std::span<const std::uint8_t> TiffBlockCoder::Code(const TiffPart& part, std::size_t index,
                                                   ImageView pixels, bool deflate_quickly,
                                                   std::vector<std::uint8_t>& out) {
  const std::span<std::byte> block = Gather(part, index, pixels);
  out.assign(part.cloud_optimized ? kCloudMarginBytes : 0, 0);
  if (part.storage.compression == COMPRESSION_NONE) {
    const std::span samples = AsOctets(block);
    if (!part.cloud_optimized) return samples;
    out.insert(out.end(), samples.begin(), samples.end());
  } else if (part.storage.compression != COMPRESSION_ADOBE_DEFLATE) {
    Compress(part, index, block, out);
  } else if (deflate_quickly) {
    DeflateQuickly(Predicted(part, block), out);
  } else {
    Deflate(Predicted(part, block), 1, out);
  }
  if (part.cloud_optimized) AddCloudMargins(out);
  return out;
}

bool TiffBlockCoder::IsQuickDeflateAsGood(const TiffPart& part, std::size_t index,
                                          ImageView pixels) {
  constexpr std::size_t kLeastBlocks = 6;  // With fewer, the trial would not pay.
  if (part.storage.compression != COMPRESSION_ADOBE_DEFLATE || part.blocks() < kLeastBlocks)
    return false;
  const std::span<std::byte> block = Gather(part, index, pixels);
  std::vector copy(block.begin(), block.end());
  const std::span sample = Predicted(part, copy);
  std::vector<std::uint8_t> quick;
  std::vector<std::uint8_t> thorough;
  DeflateQuickly(sample, quick);
  Deflate(sample, 1, thorough);
  // A mask or a drawing is tiny either way, and for a vast page the time counts for more.
  constexpr std::size_t kVastBytes = 256 << 20;
  const bool lenient =
      8 * thorough.size() < sample.size() || part.storage.shape.bytes() > kVastBytes;
  return quick.size() <= thorough.size() + thorough.size() / (lenient ? 8 : 64);
}

}  // namespace sluice::codecs
