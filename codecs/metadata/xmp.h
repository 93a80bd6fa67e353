#pragma once

#include <cstdint>
#include <vector>

#include "codecs/metadata/metadata.h"

// Keeps an XMP packet true of a result. Every byte that needs no change stays as it is.
namespace sluice::codecs {

// Drops the thumbnails, and corrects what it says of the size and the channels.
void UpdateXmp(std::vector<std::uint8_t>& xmp, const PageChange& change, Warnings& warnings);

// For pixels of the shape `stored` that are turned upright from `orientation`, and which viewers
// would otherwise turn again.
void MarkXmpUpright(std::vector<std::uint8_t>& xmp, int orientation, const Shape& stored);

}  // namespace sluice::codecs
