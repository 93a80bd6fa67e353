#include "codecs/tiff/xml_edit.h"

#include <cmath>
#include <format>

#include "common/base/text.h"

namespace sluice::codecs {

bool ParseShallowXml(std::string_view text, pugi::xml_document& document) {
  struct DepthCheck : pugi::xml_tree_walker {
    bool for_each(pugi::xml_node& /*node*/) override { return depth() < 64; }
  } check;
  return ParseXml(text, document) && document.traverse(check);
}

std::vector<pugi::xml_node> ChildrenNamed(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node child : parent.children()) {
    if (child.type() == pugi::node_element && (name.empty() || LocalName(child.name()) == name))
      found.push_back(child);
  }
  return found;
}

pugi::xml_node ChildNamed(pugi::xml_node parent, std::string_view name) {
  return parent.find_child([&](pugi::xml_node child) {
    return child.type() == pugi::node_element && LocalName(child.name()) == name;
  });
}

void RemoveElement(pugi::xml_node element) { element.parent().remove_child(element); }

std::optional<double> AttributeNumber(pugi::xml_node element, const char* name) {
  return ParseNumber(Trim(element.attribute(name).value()));
}

void SetAttributeNumber(pugi::xml_node element, const char* name, double value) {
  pugi::xml_attribute attribute = element.attribute(name);
  if (attribute.empty()) attribute = element.append_attribute(name);
  // The shortest form of 100000 has an exponent, which no reader of integers takes.
  const bool whole = value == std::floor(value) && std::abs(value) < 1e15;
  attribute.set_value((whole ? std::format("{:.0f}", value) : std::format("{}", value)).c_str());
}

void ExchangeAttributes(pugi::xml_node element, const char* one, const char* other) {
  pugi::xml_attribute second = element.attribute(other);
  element.attribute(one).set_name(other);
  second.set_name(one);
}

}  // namespace sluice::codecs
