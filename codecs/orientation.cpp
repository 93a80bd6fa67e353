#include "codecs/orientation.h"

#include "codecs/file_view.h"

namespace sluice::codecs {

int ExifOrientation(std::span<const std::uint8_t> exif) {
  constexpr std::uint32_t kOrientationTag = 274;
  constexpr std::uint32_t kLongType = 4;
  constexpr std::size_t kEntryBytes = 12;
  const std::string_view bytes = AsText(exif);
  const std::endian order = bytes.starts_with("MM") ? std::endian::big : std::endian::little;
  const auto number = [&](std::size_t offset, std::size_t count) {
    return offset + count <= bytes.size() ? AsNumber(bytes.substr(offset, count), order) : 0;
  };

  const std::size_t directory = number(4, 4);
  const std::size_t entries = number(directory, 2);
  for (std::size_t i = 0; i < entries; ++i) {
    const std::size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    const std::uint32_t value = number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
    if (value >= 1 && value <= 8) return static_cast<int>(value);
  }
  return 1;
}

void ResetXmpOrientation(std::vector<std::uint8_t>& xmp) {
  for (const std::string_view before :
       {"tiff:Orientation=\"", "tiff:Orientation='", "<tiff:Orientation>"}) {
    const std::size_t found = AsText(xmp).find(before);
    if (found == std::string_view::npos) continue;
    const std::size_t digit = found + before.size();
    if (digit < xmp.size() && xmp[digit] >= '2' && xmp[digit] <= '8') xmp[digit] = '1';
  }
}

}  // namespace sluice::codecs
