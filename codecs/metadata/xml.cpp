#include "codecs/metadata/xml.h"

#include <sstream>
#include <utility>

namespace sluice::codecs {

bool ParseXml(std::string_view text, pugi::xml_document& document) {
  return document.load_buffer(text.data(), text.size(), pugi::parse_full | pugi::parse_ws_pcdata,
                              pugi::encoding_utf8);
}

std::string PrintXml(const pugi::xml_document& document) {
  std::ostringstream text;
  document.save(text, "", pugi::format_raw | pugi::format_no_declaration, pugi::encoding_utf8);
  return std::move(text).str();
}

std::string_view LocalName(std::string_view name) { return name.substr(name.find(':') + 1); }

std::vector<pugi::xml_node> ElementsNamed(pugi::xml_node root, std::string_view local_name) {
  std::vector<pugi::xml_node> found;
  root.find_node([&](pugi::xml_node node) {
    if (node.type() == pugi::node_element && LocalName(node.name()) == local_name) {
      found.push_back(node);
    }
    return false;
  });
  return found;
}

}  // namespace sluice::codecs
