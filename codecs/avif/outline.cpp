#include <algorithm>

#include "codecs/outline_table.h"
#include "codecs/support/boxes.h"
#include "codecs/support/file_fields.h"

namespace sluice::codecs {

void OutlineAvif(std::string_view file, Outline& outline) {
  // The picture is the largest of the items, among its tiles and its thumbnail.
  std::string_view properties = FindBox(FindBox(FindBox(file, "meta").substr(4), "iprp"), "ipco");
  while (const std::optional<Box> box = TakeBox(properties)) {
    if (box->type != "ispe") continue;
    const FileFields fields{box->content, true};
    outline.width = std::max(outline.width, fields.Number(4, 4));
    outline.height = std::max(outline.height, fields.Number(8, 4));
  }
  outline.whole = !FindBox(file, "mdat").empty() && !EndsInZeros(file);
}

}  // namespace sluice::codecs
