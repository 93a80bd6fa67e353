#include "codecs/jpeg/segments.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "codecs/jpeg/comments.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kJpegSegmentBytes = 65533;
// A profile comes in parts, each with a byte for its number and one for their count.
constexpr std::size_t kJpegIccPartBytes = kJpegSegmentBytes - kIccLabel.size() - 2;
static_assert(formats::kJpegOutput.max_exif_bytes == kJpegSegmentBytes - kExifLabel.size());
static_assert(formats::kJpegOutput.max_xmp_bytes == kJpegSegmentBytes - kXmpLabel.size());
static_assert(formats::kJpegOutput.max_icc_bytes == 255 * kJpegIccPartBytes);

void SetJfifDensity(const Resolution& resolution, std::vector<std::uint8_t>& file) {
  constexpr std::size_t kUnitPlace = 13;
  if (AsText(file).substr(6, 4) != "JFIF") return;
  // The fields hold whole numbers, so a bare ratio is scaled up to keep its digits.
  const double scale = resolution.absolute ? 1 : 10000 / std::max(resolution.x, resolution.y);
  std::size_t place = kUnitPlace;
  file[place++] = resolution.absolute ? 1 : 0;
  for (const double density : {resolution.x, resolution.y}) {
    const auto whole = std::lround(std::clamp(density * scale, 1.0, 65535.0));
    file[place++] = whole >> 8;
    file[place++] = whole & 0xFF;
  }
}

}  // namespace

std::string JpegSegment(std::uint8_t marker, std::string_view label, std::string_view content) {
  const std::size_t length = 2 + label.size() + content.size();
  std::string segment{'\xFF', static_cast<char>(marker), static_cast<char>(length >> 8),
                      static_cast<char>(length)};
  segment.append(label).append(content);
  return segment;
}

void InsertJpegMetadata(const Metadata& metadata, std::vector<std::uint8_t>& file) {
  if (metadata.resolution) SetJfifDensity(*metadata.resolution, file);
  std::string segments;
  if (!metadata.exif.empty()) segments += JpegSegment(kJpegApp1, kExifLabel, AsText(metadata.exif));
  if (!metadata.xmp.empty()) segments += JpegSegment(kJpegApp1, kXmpLabel, AsText(metadata.xmp));
  const std::string_view icc = AsText(metadata.icc);
  const std::size_t parts = (icc.size() + kJpegIccPartBytes - 1) / kJpegIccPartBytes;
  for (std::size_t part = 0; part < parts; ++part) {
    const std::string label =
        std::string(kIccLabel) + static_cast<char>(part + 1) + static_cast<char>(parts);
    segments +=
        JpegSegment(kJpegApp2, label, icc.substr(part * kJpegIccPartBytes, kJpegIccPartBytes));
  }
  segments += metadata.NativeAs<JpegComments>().segments;
  const std::size_t jfif_end = 4 + AsNumber(AsText(file).substr(4, 2), std::endian::big);
  file.insert(file.begin() + jfif_end, segments.begin(), segments.end());
}

}  // namespace sluice::codecs
