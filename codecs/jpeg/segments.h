#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/metadata/metadata.h"

// How metadata lies in a JPEG file: in application segments, each after a label.
namespace sluice::codecs {

constexpr std::uint8_t kJpegApp1 = 0xE1;
constexpr std::uint8_t kJpegApp2 = 0xE2;
constexpr std::uint8_t kJpegApp13 = 0xED;

constexpr std::string_view kXmpLabel{"http://ns.adobe.com/xap/1.0/\0", 29};
constexpr std::string_view kIccLabel{"ICC_PROFILE\0", 12};

// Borrows an application segment or a comment, without its marker and its length.
struct JpegSegmentView {
  int marker = 0;
  std::string_view content;
};

// Empty where there is none. A block that is too long for one segment goes on in the next.
std::vector<std::uint8_t> JpegExif(std::span<const JpegSegmentView> segments);

// Reads the EXIF, the XMP, the IPTC and the comments of `file`, and warns of its other segments and
// of its `trailer`, which is what follows the picture.
Decoded ReadJpegSegments(std::span<const JpegSegmentView> segments, std::string_view file,
                         std::string_view trailer);

// A whole segment: its marker, its length, and then `label` and `content`.
std::string JpegSegment(std::uint8_t marker, std::string_view label, std::string_view content);

// Adds the segments to `file`, which begins with a JFIF or Adobe segment, and `metadata` is within
// the limits of JPEG's row in the table of formats.
void InsertJpegMetadata(const Metadata& metadata, std::vector<std::uint8_t>& file);

}  // namespace sluice::codecs
