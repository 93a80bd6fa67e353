#pragma once

#include <cstddef>

#include "codecs/tiff_file.h"
#include "sluice/image.h"

namespace sluice::codecs {

// How a TIFF stores its picture. A block is a strip or a tile.
struct TiffLayout {
  Shape shape;  // Once decoded.
  int photometric = 0;
  int bits = 0;
  bool indexed = false;  // Samples are looked up: a palette, under 8 bits, or 0 for white.
  int planes = 1;
  bool tiled = false;
  std::size_t block_width = 0;
  std::size_t block_height = 0;
  bool has_overviews = false;
};

// Throws kUnsupportedFile for whatever DecodeTiff would not read right.
TiffLayout ReadTiffLayout(const TiffFile& tiff);

}  // namespace sluice::codecs
