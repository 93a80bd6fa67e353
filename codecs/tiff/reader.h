#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/tiff/layout.h"
#include "codecs/tiff/predictor.h"

namespace sluice::codecs {

// A page whose samples are its pixels as they stand, and are compressed by Deflate, LZW or not at
// all.
struct PlainTiffPage {
  TiffLayout layout;
  TiffRows rows;
  std::vector<std::span<const std::byte>> blocks;  // In the file's order.
  Metadata metadata;
};

// All that decoding gives but the pixels, for another decoder of those. Empty unless every page is
// plain and has all its blocks, of which the file has at most `most_blocks`.
std::vector<PlainTiffPage> ReadPlainTiff(std::span<const std::byte> file,
                                         std::span<const PageInfo> pages, std::size_t most_blocks,
                                         Warnings& warnings);

}  // namespace sluice::codecs
