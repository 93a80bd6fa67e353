#pragma once

#include <cstddef>
#include <optional>

#include "codecs/codecs.h"
#include "codecs/metadata/tags.h"
#include "codecs/tiff/block_cache.h"
#include "codecs/tiff/layout.h"
#include "codecs/tiff/reader.h"

namespace sluice::codecs {

// The current directory of a TIFF, as far as its strips or tiles depend on it.
struct TiffBlocks {
  TiffFile& tiff;
  const TiffLayout& layout;
  const Directory& tags;
  std::optional<double> nodata;
  std::size_t shift = 0;  // As in TiffPagePlace.
};

// Decodes the stored samples into `pixels`, which have the layout's shape. GDAL leaves out blocks
// that hold only no-data, or only zeros. Returns whether there was such a block. It may
// skip those that lie outside what is `needed`.
bool ReadTiffBlocks(const TiffBlocks& page, ImageView pixels, const std::optional<Rect>& needed,
                    const Control& control);

// A rectangle of a page that is read in pieces.
struct TiffPiece {
  Rect rect;
  TiffBlockCache& cache;
  bool alpha_is_sound = true;  // No premultiplied colour of the whole page exceeds its alpha.
};

// The same for `pixels` of that rectangle's size. Throws kUnsupportedFile, even for an empty one,
// where a block is too large to be held.
bool ReadTiffPiece(const TiffBlocks& page, const TiffPiece& piece, ImageView pixels);

// Whether another decoder can read the blocks, as PlainTiffPage has them.
bool HasPlainBlocks(const TiffBlocks& page);
// For such a page, without its metadata. Nothing where it lacks a block, or has too many.
std::optional<PlainTiffPage> ListTiffBlocks(const TiffBlocks& page, std::size_t most_blocks);

}  // namespace sluice::codecs
