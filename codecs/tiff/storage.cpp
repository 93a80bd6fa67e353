#include "codecs/tiff/storage.h"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "codecs/support/pixels.h"
#include "codecs/tiff/geotiff.h"
#include "codecs/tiff/overviews.h"
#include "codecs/tiff/stack_description.h"
#include "codecs/tiff/tags.h"

namespace sluice::codecs {
namespace {

constexpr int kUsualTile = 256;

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
  if (pages.front().metadata.NativeAs<TiffTags>().source_storage.compressed_map)
    return TiffCompression::kDeflate;
  // Past the reach of a plain TIFF's offsets, ImageJ reads only planes that follow one another.
  constexpr std::size_t kNearlyFourGib = 4000U << 20;
  if (!page.tiled && page.shape.bytes() * pages.size() > kNearlyFourGib && IsForImageJ(pages))
    return TiffCompression::kNone;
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

void ChooseTiffBlocks(TiffStorage& page) {
  // Deflate finds no matches at a strip's start, which counts for less in a long one.
  const std::size_t strip_bytes = (page.compression == COMPRESSION_ADOBE_DEFLATE ? 256 : 64) << 10;
  constexpr std::size_t kTileStep = 16;  // TIFF requires a tile's sides to be multiples of it.
  constexpr std::size_t kFreePadding = std::size_t{16} << 20;
  const Shape& shape = page.shape;
  if (!page.tiled) {
    page.block_width = shape.width;
    page.block_height = std::max<std::size_t>(1, strip_bytes / (shape.row_bytes() / page.planes));
    if (!page.overviews.empty()) page.block_height = WholeBlocks(page.block_height, 2);
    return;
  }
  page.block_width = WholeBlocks(page.block_width, kTileStep);
  page.block_height = WholeBlocks(page.block_height, kTileStep);
  // The input's tiles would lie mostly outside a result that is much smaller or thinner.
  if (page.CoveredBytes() <= 2 * shape.bytes() + kFreePadding) return;
  page.block_width = std::min<std::size_t>(kUsualTile, WholeBlocks(shape.width, kTileStep));
  page.block_height = std::min<std::size_t>(kUsualTile, WholeBlocks(shape.height, kTileStep));
}

// A result of the input's size has its levels. Any other is halved until it is as small as the
// input's last overview, and fits a tile.
std::vector<int> ChooseOverviews(const Shape& shape, const SourceStorage& source) {
  const auto side = [&](int halvings) {
    const Shape halved = HalvedShape(shape, halvings);
    return std::max(halved.width, halved.height);
  };
  std::set<int> levels;
  if (side(0) == source.side) {
    for (const int overview : source.overviews) {
      int level = std::max(1, static_cast<int>(std::lround(std::log2(1.0 * side(0) / overview))));
      while (level > 1 && side(level - 1) == 1) --level;
      levels.insert(level);
    }
  } else if (!source.overviews.empty() || source.cloud_optimized) {
    int least = source.tile_width > 0 ? source.tile_width : kUsualTile;
    for (const int overview : source.overviews) least = std::min(least, overview);
    for (int level = 0; side(level) > least;) levels.insert(++level);
  }
  return {levels.begin(), levels.end()};
}

void UseTiles(TiffStorage& page, int width, int height) {
  page.tiled = width > 0 && height > 0;
  page.block_width = width;
  page.block_height = height;
}

// A block is held until pieces have filled it, so a large page cannot have compressed strips.
// Returns the compression to use instead of `chosen`.
TiffCompression FitToPieces(TiffStorage& storage, const Page& page, std::span<const Page> pages,
                            TiffCompression chosen, bool asked) {
  constexpr std::size_t kPieceRows = 2048;
  constexpr std::size_t kMostHeld = 64 << 20;
  constexpr std::size_t kMostTilePixels = 1 << 20;
  constexpr std::size_t kVast = 1 << 30;
  const Shape& shape = storage.shape;
  const std::size_t all = shape.bytes() * pages.size();
  // Compressing so much would take longer than filtering it.
  if (!asked && all > kVast &&
      pages.front().metadata.NativeAs<TiffTags>().source_storage.uncompressed)
    chosen = TiffCompression::kNone;
  if (storage.tiled) {
    if (storage.block_width * storage.block_height > kMostTilePixels)
      UseTiles(storage, 2 * kUsualTile, 2 * kUsualTile);
    return chosen;
  }
  // A piece of a volume reaches through many pages.
  const std::size_t held =
      page.place ? all : shape.row_bytes() * std::min<std::size_t>(shape.height, kPieceRows);
  if (held <= kMostHeld) return chosen;
  if (!asked && (pages.size() > 1 || IsForImageJ(pages))) chosen = TiffCompression::kNone;
  const bool whole_bytes = shape == page.pixels.shape && shape.type != SampleType::kBool;
  if (chosen != TiffCompression::kNone || !whole_bytes || !storage.overviews.empty())
    UseTiles(storage, kUsualTile, kUsualTile);
  return chosen;
}

}  // namespace

std::size_t TiffStorage::CoveredBytes() const {
  if (!tiled) return shape.bytes();
  return WholeBlocks(shape.width, block_width) * WholeBlocks(shape.height, block_height) *
         PixelBytes(shape);
}

TiffStorage ChooseTiffStorage(const Page& page, std::span<const Page> pages,
                              const EncodeOptions& options, TiffWriting writing) {
  constexpr std::array kCodes{COMPRESSION_NONE, COMPRESSION_LZW,      COMPRESSION_ADOBE_DEFLATE,
                              COMPRESSION_ZSTD, COMPRESSION_PACKBITS, COMPRESSION_ADOBE_DEFLATE};
  const auto& native = page.metadata.NativeAs<TiffTags>();
  TiffStorage storage{.shape = page.pixels.shape};
  if (page.metadata.LayoutOf(page.pixels.shape).mask) --storage.shape.channels;
  if (native.planar) storage.planes = storage.shape.channels;
  const SourceStorage& source = native.source_storage;
  if (!IsForImageJ(pages) || IsMap(native.tags))
    UseTiles(storage, source.tile_width, source.tile_height);
  storage.overviews = ChooseOverviews(storage.shape, source);
  TiffCompression compression =
      options.tiff_compression.value_or(DefaultTiffCompression(storage, pages));
  if (writing == TiffWriting::kInPieces) {
    compression =
        FitToPieces(storage, page, pages, compression, options.tiff_compression.has_value());
  }
  storage.compression = kCodes.at(static_cast<int>(compression) - 1);
  ChooseTiffBlocks(storage);
  // The differences between indices are no smaller than the indices.
  const SampleType type = storage.shape.type;
  storage.predictor =
      page.metadata.palette.empty() && !IsFloat(type) && type != SampleType::kBool &&
      (compression == TiffCompression::kDeflatePredictor || PredictorIsSafe(storage));
  return storage;
}

TiffStorage HalvedStorage(TiffStorage page, int halvings) {
  page.shape = HalvedShape(page.shape, halvings);
  // GDAL takes it for granted that a page's overviews have its tiles.
  if (!page.tiled) ChooseTiffBlocks(page);
  return page;
}

}  // namespace sluice::codecs
