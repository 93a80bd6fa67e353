#include "codecs/jpeg_segments.h"

#include <string>

#include "codecs/file_view.h"

namespace sluice::codecs {
namespace {

std::string Segment(std::uint8_t marker, std::string_view label, std::string_view content) {
  const std::size_t length = 2 + label.size() + content.size();
  std::string segment{'\xFF', static_cast<char>(marker), static_cast<char>(length >> 8),
                      static_cast<char>(length)};
  segment.append(label).append(content);
  return segment;
}

}  // namespace

void InsertJpegMetadata(const Metadata& metadata, std::vector<std::uint8_t>& file) {
  std::string segments;
  if (!metadata.exif.empty()) segments += Segment(kJpegApp1, kExifLabel, AsText(metadata.exif));
  if (!metadata.xmp.empty()) segments += Segment(kJpegApp1, kXmpLabel, AsText(metadata.xmp));
  const std::string_view icc = AsText(metadata.icc);
  const std::size_t parts = (icc.size() + kJpegIccPartBytes - 1) / kJpegIccPartBytes;
  for (std::size_t part = 0; part < parts; ++part) {
    const std::string label =
        std::string(kIccLabel) + static_cast<char>(part + 1) + static_cast<char>(parts);
    segments += Segment(kJpegApp2, label, icc.substr(part * kJpegIccPartBytes, kJpegIccPartBytes));
  }
  const std::size_t jfif_end = 4 + AsNumber(AsText(file).substr(4, 2), std::endian::big);
  file.insert(file.begin() + jfif_end, segments.begin(), segments.end());
}

}  // namespace sluice::codecs
