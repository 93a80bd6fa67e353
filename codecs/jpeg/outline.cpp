#include <algorithm>

#include "codecs/outline_table.h"
#include "codecs/support/file_fields.h"

namespace sluice::codecs {

void OutlineJpeg(std::string_view file, Outline& outline) {
  constexpr std::uint64_t kStartOfScan = 0xda;
  const FileFields fields{file, true};
  std::size_t at = 2;
  for (std::uint64_t marker = 0; marker != kStartOfScan; at += 2 + fields.Number(at + 2, 2)) {
    // Decoders pass over stray bytes and padding before a marker.
    at = std::min(file.find_first_not_of('\xff', file.find('\xff', at)), file.size()) - 1;
    marker = fields.Number(at + 1, 1);
    const bool starts_frame = (marker & 0xf0) == 0xc0 && (marker == 0xc0 || marker % 4 != 0);
    if (starts_frame) outline = {fields.Number(at + 7, 2), fields.Number(at + 5, 2)};
  }
  const std::size_t end = file.find("\xff\xd9", at);
  // A scan has no checksum, but a page that never reached the disk reads as zeros.
  outline.whole = end != std::string_view::npos &&
                  file.substr(at, end - at).find(std::string(4096, '\0')) == std::string_view::npos;
}

}  // namespace sluice::codecs
