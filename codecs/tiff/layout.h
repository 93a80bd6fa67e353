#pragma once

#include <cstddef>

#include "codecs/tiff/file.h"
#include "common/formats/stored_sample.h"
#include "common/plan/channel_layout.h"
#include "sluice/image.h"

namespace sluice::codecs {

// How a page of a TIFF stores its picture. A block is a strip or a tile.
struct TiffLayout {
  // What the first samples of a pixel are, once libtiff has decoded them.
  enum class Colours { kPlain, kZeroIsWhite, kPalette, kLab, kXyz, kUnknown };

  Shape shape;  // Of the stored samples, each widened to a type that Sluice has.
  ChannelLayout channel_layout;
  Colours colours = Colours::kPlain;
  bool premultiplied = false;
  bool lossy = false;
  bool rendered = false;  // Only libtiff's RGBA interface reads it: YCbCr, and old-style JPEG.
  int photometric = 0;
  int compression = 0;
  int bits = 0;
  StoredSample sample;  // In whole bytes. Packed samples are widened to it.
  int planes = 1;
  bool tiled = false;
  std::size_t block_width = 0;
  std::size_t block_height = 0;

  // The samples in all the blocks, which may reach past the picture.
  [[nodiscard]] std::size_t CoveredSamples() const;
  // The largest sample, for u8, u16 and bool.
  [[nodiscard]] int maximum() const { return (1 << bits) - 1; }
};

// Describes the current directory, and sets libtiff up to decode it so. Throws kUnsupportedFile for
// whatever the reader would misread. `keep_type` is as in ProbeOptions.
TiffLayout ReadTiffLayout(const TiffFile& tiff, bool keep_type);

}  // namespace sluice::codecs
