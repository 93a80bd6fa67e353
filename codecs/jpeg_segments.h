#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/metadata.h"

// How metadata lies in a JPEG file: in application segments, each after a label.
namespace sluice::codecs {

constexpr std::uint8_t kJpegApp1 = 0xE1;
constexpr std::uint8_t kJpegApp2 = 0xE2;

constexpr std::string_view kExifLabel{"Exif\0\0", 6};
constexpr std::string_view kXmpLabel{"http://ns.adobe.com/xap/1.0/\0", 29};
constexpr std::string_view kIccLabel{"ICC_PROFILE\0", 12};

constexpr std::size_t kJpegSegmentBytes = 65533;
constexpr std::size_t kJpegMaxExifBytes = kJpegSegmentBytes - kExifLabel.size();
constexpr std::size_t kJpegMaxXmpBytes = kJpegSegmentBytes - kXmpLabel.size();
// A profile comes in parts, each with a byte for its number and one for their count.
constexpr std::size_t kJpegIccPartBytes = kJpegSegmentBytes - kIccLabel.size() - 2;
constexpr std::size_t kJpegMaxIccBytes = 255 * kJpegIccPartBytes;

std::string JpegSegment(std::uint8_t marker, std::string_view label, std::string_view content);

// `file` begins with a JFIF or Adobe segment, and `metadata` is within the limits above.
void InsertJpegMetadata(const Metadata& metadata, std::vector<std::uint8_t>& file);

}  // namespace sluice::codecs
