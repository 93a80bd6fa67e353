#include <cstdlib>

#include "codecs/outline_table.h"
#include "codecs/support/file_fields.h"

namespace sluice::codecs {

void OutlineBmp(std::string_view file, Outline& outline) {
  const FileFields fields{file};
  if (fields.Number(14, 4) == 12) {  // OS/2's header.
    outline = {fields.Number(18, 2), fields.Number(20, 2)};
  } else {
    const std::int64_t height = static_cast<std::int32_t>(fields.Number(22, 4));
    outline = {fields.Number(18, 4), static_cast<std::uint64_t>(std::abs(height))};
  }
  outline.whole = outline.width > 0 && fields.Number(2, 4) <= file.size();
}

}  // namespace sluice::codecs
