#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "codecs/metadata/xml.h"

// The edits of XML that OME's and GDAL's metadata share. Names are without their prefixes.
namespace sluice::codecs {

// As ParseXml, but also refuses a document that is nested deeper than any real one, as pugixml
// recurses to free a removed element.
bool ParseShallowXml(std::string_view text, pugi::xml_document& document);

// Removing one of them leaves the others valid. An empty name matches every element.
std::vector<pugi::xml_node> ChildrenNamed(pugi::xml_node parent, std::string_view name);
// The first of them, or a null node.
pugi::xml_node ChildNamed(pugi::xml_node parent, std::string_view name);
void RemoveElement(pugi::xml_node element);

std::optional<double> AttributeNumber(pugi::xml_node element, const char* name);
// Adds the attribute where it is absent.
void SetAttributeNumber(pugi::xml_node element, const char* name, double value);
// Each takes the name of the other, so one may be absent.
void ExchangeAttributes(pugi::xml_node element, const char* one, const char* other);

}  // namespace sluice::codecs
