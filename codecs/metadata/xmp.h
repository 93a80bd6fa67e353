#pragma once

#include <cstdint>
#include <vector>

#include "codecs/metadata/metadata.h"

// Keeps an XMP packet true of a result. Every byte that needs no change stays as it is.
namespace sluice::codecs {

// Drops the thumbnails and corrects the size.
void UpdateXmp(std::vector<std::uint8_t>& xmp, const Resizing& resizing);

// For a result that was turned upright, which viewers would otherwise turn again.
void MarkXmpUpright(std::vector<std::uint8_t>& xmp);

}  // namespace sluice::codecs
