#pragma once

#include <cstddef>
#include <optional>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

// The properties of an XMP packet, whether they are written as attributes or as elements.
//
// A name here has its namespace's usual prefix, as "tiff:ImageWidth", whichever prefix the packet
// binds to that namespace. A pattern is a name, or the start of one and a star.
namespace sluice::codecs {

// A property, a field of a structure, or an item of a list. It lives as long as its packet.
class XmpNode {
 public:
  [[nodiscard]] bool Matches(std::string_view pattern) const;
  // The outermost of the nodes inside this one that match, and the first of them or null.
  [[nodiscard]] std::vector<XmpNode*> FindAll(std::string_view pattern);
  [[nodiscard]] XmpNode* Find(std::string_view pattern);
  [[nodiscard]] std::vector<XmpNode*> items() { return FindAll("rdf:li"); }

  [[nodiscard]] std::string_view text();
  // NaN where the text is no number.
  [[nodiscard]] double number();
  [[nodiscard]] std::vector<double> numbers();  // Of the items.

  void SetText(const std::string& text);
  void SetNumber(double number);
  void SetNumbers(const std::vector<double>& numbers);  // One for each item.
  void Erase() { erased_ = true; }

 private:
  friend class XmpPacket;

  XmpNode& value();

  std::string_view prefix_;  // The usual one. Empty for no namespace.
  std::string_view local_name_;
  pugi::xml_node element_;
  pugi::xml_attribute attribute_;  // Null where the node is the element itself.
  std::size_t inside_ = 0;         // The count of nodes inside it, which follow it in memory.
  bool edited_ = false;
  bool erased_ = false;
};

class XmpPacket {
 public:
  // Returns false where the text is not well formed, or is nested far deeper than XMP is.
  bool Parse(std::string_view text);

  // Of the picture itself, and not of a file that a structure describes.
  [[nodiscard]] std::vector<XmpNode*> FindAll(std::string_view pattern);
  [[nodiscard]] XmpNode* Find(std::string_view pattern);

  // Erases each property and field, at any depth, whose name without its prefix is one of these.
  void EraseEverywhere(bool (*is_named)(std::string_view local_name));

  // The text with the edits, or nothing where there were none. It ends the life of the nodes.
  std::optional<std::string> Finish();

 private:
  class Indexer;

  pugi::xml_document document_;
  std::vector<XmpNode> nodes_;  // In the document's order.
  std::vector<std::size_t> properties_;
};

// NaN for null.
double NumberOf(XmpNode* node);

// For text that cannot be parsed: whether it may hold a property that matches.
bool MayHoldProperty(std::string_view text, std::string_view pattern);

}  // namespace sluice::codecs
