#pragma once

#include <cstddef>

#include "codecs/tiff/file.h"
#include "common/formats/stored_sample.h"
#include "common/plan/channel_layout.h"
#include "sluice/image.h"

namespace sluice::codecs {

// How a page of a TIFF stores its picture. A block is a strip or a tile.
struct TiffLayout {
  Shape shape;  // Once decoded.
  ChannelLayout channel_layout;
  bool premultiplied = false;
  bool lossy = false;
  int photometric = 0;
  int samples = 1;  // In a pixel, as stored.
  int bits = 0;
  StoredSample sample;   // In whole bytes. Packed samples are widened to it.
  bool indexed = false;  // Samples are looked up: a palette, under 8 bits, or 0 for white.
  int planes = 1;
  bool tiled = false;
  std::size_t block_width = 0;
  std::size_t block_height = 0;

  // The samples in all the blocks, which may reach past the picture.
  [[nodiscard]] std::size_t CoveredSamples() const;
};

// Describes the current directory. Throws kUnsupportedFile for whatever the reader would misread.
TiffLayout ReadTiffLayout(const TiffFile& tiff);

}  // namespace sluice::codecs
