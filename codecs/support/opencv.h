#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "codecs/codecs.h"

// OpenCV's codecs, for the formats that need no library of their own. OpenCV holds colour as BGR,
// which shows nowhere outside these functions.
namespace sluice::codecs {

// Throws kTooLarge where OpenCV would not decode this file.
void CheckOpenCvLimits(const FormatInfo& format, const Shape& shape, std::size_t file_bytes);

// Fills `pixels`, which has the probed shape: 1, 3 or 4 channels of u8 or u16.
void DecodeWithOpenCv(std::span<const std::byte> file, const FormatInfo& format, ImageView pixels);

// Overwrites the pixels. Grey with alpha is written as RGBA. `parameters` are those of
// cv::imwrite. OpenCV counts a file's bytes in an int, which the format's `max_bytes` must allow
// for.
std::vector<std::uint8_t> EncodeWithOpenCv(const Page& page, const FormatInfo& format,
                                           const std::vector<int>& parameters = {});

}  // namespace sluice::codecs
