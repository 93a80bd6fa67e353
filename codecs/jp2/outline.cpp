#include "codecs/outline_table.h"
#include "codecs/support/boxes.h"
#include "codecs/support/file_fields.h"

namespace sluice::codecs {

void OutlineJp2(std::string_view file, Outline& outline) {
  const std::string_view stream = file[0] == '\0' ? FindBox(file, "jp2c") : file;
  const FileFields fields{stream, true};
  const auto side = [&](std::size_t at) {
    return static_cast<std::uint32_t>(fields.Number(at, 4) - fields.Number(at + 8, 4));
  };
  outline = {side(8), side(12), fields.Number(40, 2)};
  outline.whole = stream.ends_with("\xFF\xD9");
}

}  // namespace sluice::codecs
