#include <zlib.h>

#include "codecs/outline_table.h"
#include "codecs/support/file_fields.h"

namespace sluice::codecs {

void OutlinePng(std::string_view file, Outline& outline) {
  const FileFields fields{file, true};
  outline = {fields.Number(16, 4), fields.Number(20, 4)};
  for (std::size_t at = 8; !outline.whole;) {
    const std::string_view chunk = fields.Text(at + 4, 4 + fields.Number(at, 4));
    at += 8 + chunk.size();
    const auto* bytes = reinterpret_cast<const Bytef*>(chunk.data());
    if (crc32_z(0, bytes, chunk.size()) != fields.Number(at - 4, 4)) return;
    outline.whole = chunk == "IEND";
  }
}

}  // namespace sluice::codecs
