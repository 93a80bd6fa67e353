#include <algorithm>

#include "codecs/outline_table.h"
#include "codecs/support/file_fields.h"

namespace sluice::codecs {

void OutlineGif(std::string_view file, Outline& outline) {
  const FileFields fields{file};
  outline = {fields.Number(6, 2), fields.Number(8, 2)};
  const std::uint64_t flags = fields.Number(10, 1);
  std::size_t at = 13 + ((flags & 0x80) != 0 ? 6U << (flags & 7) : 0);
  for (; file.at(at) == '!'; ++at) {
    for (at += 2; file.at(at) != 0;) at += 1 + fields.Number(at, 1);
  }
  if (file.at(at) != ',') return;
  // The screen grows to hold the first frame.
  outline.width = std::max(outline.width, fields.Number(at + 1, 2) + fields.Number(at + 5, 2));
  outline.height = std::max(outline.height, fields.Number(at + 3, 2) + fields.Number(at + 7, 2));
}

}  // namespace sluice::codecs
