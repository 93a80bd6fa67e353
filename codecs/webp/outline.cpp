#include "codecs/outline_table.h"
#include "codecs/support/file_fields.h"

namespace sluice::codecs {

void OutlineWebp(std::string_view file, Outline& outline) {
  const FileFields fields{file};
  constexpr std::uint64_t kSide = 0x3fff;
  const std::string_view first = fields.Text(12, 4);
  if (first == "VP8X") {
    outline = {fields.Number(24, 3) + 1, fields.Number(27, 3) + 1};
  } else if (first == "VP8L") {
    outline = {(fields.Number(21, 4) & kSide) + 1, (fields.Number(21, 4) >> 14 & kSide) + 1};
  } else if (first == "VP8 ") {
    outline = {fields.Number(26, 2) & kSide, fields.Number(28, 2) & kSide};
  }
  outline.whole = outline.width > 0 && 8 + fields.Number(4, 4) <= file.size() && !EndsInZeros(file);
}

}  // namespace sluice::codecs
