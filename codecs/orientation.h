#pragma once

#include <cstdint>
#include <span>
#include <vector>

// The orientation as metadata states it.
namespace sluice::codecs {

// 1 to 8; 1 where `exif` does not say or makes no sense. `exif` begins with its TIFF header.
int ExifOrientation(std::span<const std::uint8_t> exif);

// Once the pixels are turned, XMP's copy of the tag would have viewers turn them again.
void ResetXmpOrientation(std::vector<std::uint8_t>& xmp);

}  // namespace sluice::codecs
