#include "codecs/tiff/ome_order.h"

#include "common/base/text.h"

namespace sluice::codecs {

std::string_view OmeFileOf(pugi::xml_node tiff_data) {
  const pugi::xml_node uuid = ChildNamed(tiff_data, "UUID");
  const std::string_view name = uuid.attribute("FileName").value();
  return name.empty() ? Trim(uuid.text().get()) : name;
}

std::optional<std::set<std::string>> OwnOmeFiles(pugi::xml_node root) {
  const std::string_view own_uuid = Trim(root.attribute("UUID").value());
  std::set<std::string> all;
  std::set<std::string> own;
  bool unnamed = false;
  for (const pugi::xml_node tiff_data : ElementsNamed(root, "TiffData")) {
    const std::string file(OmeFileOf(tiff_data));
    unnamed |= file.empty();
    if (file.empty()) continue;
    all.insert(file);
    if (!own_uuid.empty() && Trim(ChildNamed(tiff_data, "UUID").text().get()) == own_uuid)
      own.insert(file);
  }
  if (own.empty() && !unnamed) own = std::move(all);
  if (own.size() > 1) return std::nullopt;
  own.insert("");
  return own;
}

}  // namespace sluice::codecs
