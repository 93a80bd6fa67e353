#include <algorithm>

#include "codecs/exr/header.h"
#include "codecs/outline_table.h"
#include "codecs/support/file_fields.h"

namespace sluice::codecs {

void OutlineExr(std::string_view file, Outline& outline) {
  const FileFields fields{file};
  const bool multipart = (fields.Number(4, 4) & kExrMultipart) != 0;
  std::string_view rest = file.substr(8);
  std::optional<ExrHeader> header = TakeExrHeader(rest);
  if (!header) return;
  const ExrWindow window = ExrWindow::Of(ExrAttributeIn(*header, "dataWindow"));
  if (window.width < 1 || window.height < 1) return;
  outline = {static_cast<std::uint64_t>(window.width), static_cast<std::uint64_t>(window.height)};
  while (multipart && header && !header->empty()) header = TakeExrHeader(rest);

  // In a result, the chunks follow the table of their places in its order, and the last one ends
  // the file. It begins with its part, its first row and its size.
  const std::uint64_t first_chunk = fields.Number(file.size() - rest.size(), 8);
  const std::uint64_t size_place = fields.Number(first_chunk - 8, 8) + (multipart ? 8 : 4);
  outline.whole = header && size_place + 4 + fields.Number(size_place, 4) == file.size();
}

}  // namespace sluice::codecs
