#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

// XML documents, for XMP, OME and GDAL's metadata.
namespace sluice::codecs {

// Keeps comments, processing instructions and white space, so that what is not edited survives.
// Returns false where the text is not well formed.
bool ParseXml(std::string_view text, pugi::xml_document& document);
std::string PrintXml(const pugi::xml_document& document);

// A name without its prefix.
std::string_view LocalName(std::string_view name);

// The elements at any depth below `root` with this local name, in the document's order. Removing
// one also frees those inside it, so remove from the last to the first.
std::vector<pugi::xml_node> ElementsNamed(pugi::xml_node root, std::string_view local_name);

}  // namespace sluice::codecs
