#include "codecs/tiff/storage.h"

#include <tiff.h>

#include <algorithm>
#include <array>

#include "codecs/support/pixels.h"
#include "codecs/tiff/tags.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t WholeBlocks(std::size_t side, std::size_t block) {
  return (side + block - 1) / block * block;
}

// Whether ImageJ opens such a page rightly only without compression.
bool ImageJNeedsPlainBytes(const TiffStorage& page, std::span<const Page> pages) {
  const bool stack = pages.size() > 1;
  // It takes a compressed stack's labels, ROIs and properties to be absent.
  if (stack && pages.front().metadata.NativeAs<TiffTags>().imagej.NeedsPlainStack()) return true;
  if (page.shape.type == SampleType::kBool) return true;
  const int channels = page.shape.channels;
  if (page.shape.type == SampleType::kU8) return stack && page.planes > 1 && channels != 3;
  // It decompresses a pixel as three samples, and every plane from the first one's strips.
  return channels == 4 || page.planes > 1;
}

// Deflate is the one that tifffile reads without plug-ins. Floats hardly shrink.
TiffCompression DefaultTiffCompression(const TiffStorage& page, std::span<const Page> pages) {
  // ImageJ decodes every page by the first one's method, so that page answers for all.
  if (pages.front().metadata.NativeAs<TiffTags>().geotiff_storage.compressed)
    return TiffCompression::kDeflate;
  const bool plain =
      IsFloat(page.shape.type) || (!page.tiled && ImageJNeedsPlainBytes(page, pages));
  return plain ? TiffCompression::kNone : TiffCompression::kDeflate;
}

// ImageJ before 1.53v ignores Deflate's predictor, and every version refuses one in 16-bit colour
// or in 32 bits. It opens neither tiles nor Zstandard, so those are free to have one.
bool PredictorIsSafe(const TiffStorage& page) {
  switch (page.compression) {
    case COMPRESSION_ZSTD:
      return true;
    case COMPRESSION_ADOBE_DEFLATE:
      return page.tiled;
    case COMPRESSION_LZW:
      return page.tiled || page.shape.type == SampleType::kU8 || PixelBytes(page.shape) == 2;
    default:
      return false;
  }
}

void ChooseTiffBlocks(TiffStorage& page, const GeoTiffStorage& source) {
  // Deflate finds no matches at a strip's start, which counts for less in a long one.
  const std::size_t strip_bytes = (page.compression == COMPRESSION_ADOBE_DEFLATE ? 256 : 64) << 10;
  constexpr std::size_t kTileStep = 16;  // TIFF requires a tile's sides to be multiples of it.
  constexpr std::size_t kFreePadding = std::size_t{16} << 20;
  const Shape& shape = page.shape;
  if (!page.tiled) {
    page.block_width = shape.width;
    page.block_height = std::max<std::size_t>(1, strip_bytes / (shape.row_bytes() / page.planes));
    return;
  }
  page.block_width = WholeBlocks(source.tile_width, kTileStep);
  page.block_height = WholeBlocks(source.tile_height, kTileStep);
  // The input's tiles would lie mostly outside a result that is much smaller or thinner.
  if (page.CoveredBytes() <= 2 * shape.bytes() + kFreePadding) return;
  constexpr std::size_t kUsualTile = 256;
  page.block_width = std::min(kUsualTile, WholeBlocks(shape.width, kTileStep));
  page.block_height = std::min(kUsualTile, WholeBlocks(shape.height, kTileStep));
}

}  // namespace

std::size_t TiffStorage::CoveredBytes() const {
  if (!tiled) return shape.bytes();
  return WholeBlocks(shape.width, block_width) * WholeBlocks(shape.height, block_height) *
         PixelBytes(shape);
}

TiffStorage ChooseTiffStorage(const Page& page, std::span<const Page> pages,
                              const EncodeOptions& options) {
  constexpr std::array kCodes{COMPRESSION_NONE, COMPRESSION_LZW,      COMPRESSION_ADOBE_DEFLATE,
                              COMPRESSION_ZSTD, COMPRESSION_PACKBITS, COMPRESSION_ADOBE_DEFLATE};
  const auto& native = page.metadata.NativeAs<TiffTags>();
  TiffStorage storage{.shape = page.pixels.shape};
  if (page.metadata.LayoutOf(page.pixels.shape).mask) --storage.shape.channels;
  if (native.planar) storage.planes = storage.shape.channels;
  storage.tiled = native.geotiff_storage.tile_width > 0 && native.geotiff_storage.tile_height > 0;
  const TiffCompression compression =
      options.tiff_compression.value_or(DefaultTiffCompression(storage, pages));
  storage.compression = kCodes.at(static_cast<int>(compression) - 1);
  ChooseTiffBlocks(storage, native.geotiff_storage);
  // The differences between indices are no smaller than the indices.
  const SampleType type = storage.shape.type;
  storage.predictor =
      page.metadata.palette.empty() && !IsFloat(type) && type != SampleType::kBool &&
      (compression == TiffCompression::kDeflatePredictor || PredictorIsSafe(storage));
  return storage;
}

}  // namespace sluice::codecs
