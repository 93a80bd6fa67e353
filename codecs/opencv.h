#pragma once

#include <cstddef>
#include <span>

#include "codecs/codecs.h"

// The calls to OpenCV's codecs.
namespace sluice::codecs {

// Throws kTooLarge where OpenCV would not decode this file.
void CheckOpenCvLimits(Format format, const Shape& shape, std::size_t file_bytes);

// Fills `pixels` directly. For WebP, BMP and PNM, with 1, 3 or 4 channels.
void DecodeWithOpenCv(std::span<const std::byte> file, Format format, ImageView pixels);

}  // namespace sluice::codecs
