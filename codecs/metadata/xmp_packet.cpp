#include "codecs/metadata/xmp_packet.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "codecs/metadata/xml.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// Each usual prefix and its URI, without the scheme and the last '/' or '#', in which writers vary.
constexpr std::pair<std::string_view, std::string_view> kXmpNamespaces[] = {
    {"aas", "ns.apple.com/adjustment-settings/1.0"},
    {"acdsee", "ns.acdsee.com/iptc/1.0"},
    {"acdsee-rs", "ns.acdsee.com/regions"},
    {"apdi", "ns.apple.com/pixeldatainfo/1.0"},
    {"aux", "ns.adobe.com/exif/1.0/aux"},
    {"avm", "www.communicatingastronomy.org/avm/1.0"},
    {"Camera", "pix4d.com/camera/1.0"},
    {"Camera", "pix4d.com/1.0"},
    {"Container", "ns.google.com/photos/1.0/container"},
    {"crs", "ns.adobe.com/camera-raw-settings/1.0"},
    {"crss", "ns.adobe.com/camera-raw-saved-settings/1.0"},
    {"darktable", "darktable.sf.net"},
    {"dc", "purl.org/dc/elements/1.1"},
    {"dcterms", "purl.org/dc/terms"},
    {"depthBlurEffect", "ns.apple.com/depthBlurEffect/1.0"},
    {"depthData", "ns.apple.com/depthData/1.0"},
    {"Device", "ns.google.com/photos/dd/1.0/device"},
    {"drone-dji", "www.dji.com/drone-dji/1.0"},
    {"exif", "ns.adobe.com/exif/1.0"},
    {"exifEX", "cipa.jp/exif/1.0"},
    {"GAudio", "ns.google.com/photos/1.0/audio"},
    {"GCamera", "ns.google.com/photos/1.0/camera"},
    {"GDepth", "ns.google.com/photos/1.0/depthmap"},
    {"GFocus", "ns.google.com/photos/1.0/focus"},
    {"GImage", "ns.google.com/photos/1.0/image"},
    {"GPano", "ns.google.com/photos/1.0/panorama"},
    {"HDRGainMap", "ns.apple.com/HDRGainMap/1.0"},
    {"hdrgm", "ns.adobe.com/hdr-gain-map/1.0"},
    {"Iptc4xmpExt", "iptc.org/std/Iptc4xmpExt/2008-02-29"},
    {"MicaSense", "micasense.com/MicaSense/1.0"},
    {"MP", "ns.microsoft.com/photo/1.2"},
    {"MP1", "ns.microsoft.com/photo/1.1"},
    {"MPReg", "ns.microsoft.com/photo/1.2/t/Region"},
    {"mwg-rs", "www.metadataworkinggroup.com/schemas/regions"},
    {"OpCamera", "ns.oplus.com/photos/1.0/camera"},
    {"photoshop", "ns.adobe.com/photoshop/1.0"},
    {"rdf", "www.w3.org/1999/02/22-rdf-syntax-ns"},
    {"stArea", "ns.adobe.com/xmp/sType/Area"},
    {"stArea", "ns.acdsee.com/sType/Area"},
    {"stDim", "ns.adobe.com/xap/1.0/sType/Dimensions"},
    {"stDim", "ns.acdsee.com/sType/Dimensions"},
    {"tiff", "ns.adobe.com/tiff/1.0"},
    {"x", "adobe:ns:meta"},
    {"xmp", "ns.adobe.com/xap/1.0"},
    {"xmpMM", "ns.adobe.com/xap/1.0/mm"},
    {"xmpNote", "ns.adobe.com/xmp/note"}};

std::string_view UsualPrefix(std::string_view uri) {
  if (uri.empty()) return {};
  if (const std::size_t scheme = uri.find("://"); scheme != std::string_view::npos) {
    uri.remove_prefix(scheme + 3);
  }
  if (uri.ends_with('/') || uri.ends_with('#')) uri.remove_suffix(1);
  for (const auto& [prefix, known] : kXmpNamespaces) {
    if (uri == known) return prefix;
  }
  return "?";
}

std::string_view WrittenPrefix(std::string_view name) {
  const std::size_t colon = name.find(':');
  return name.substr(0, colon == std::string_view::npos ? 0 : colon);
}

// The prefix that an attribute binds, which is empty for the default namespace.
std::optional<std::string_view> DeclaredPrefix(pugi::xml_attribute attribute) {
  const std::string_view name = attribute.name();
  if (name == "xmlns") return std::string_view();
  return name.starts_with("xmlns:") ? std::optional(LocalName(name)) : std::nullopt;
}

XmpNode* FirstNode(const std::vector<XmpNode*>& nodes) {
  return nodes.empty() ? nullptr : nodes.front();
}

}  // namespace

bool XmpNode::Matches(std::string_view pattern) const {
  if (erased_ || prefix_ != WrittenPrefix(pattern)) return false;
  const std::string_view name = LocalName(pattern);
  return name.ends_with('*') ? local_name_.starts_with(name.substr(0, name.size() - 1))
                             : local_name_ == name;
}

std::vector<XmpNode*> XmpNode::FindAll(std::string_view pattern) {
  std::vector<XmpNode*> found;
  for (XmpNode* node = this + 1; node <= this + inside_; ++node) {
    const bool matches = node->Matches(pattern);
    if (matches) found.push_back(node);
    if (matches || node->erased_) node += node->inside_;
  }
  return found;
}

XmpNode* XmpNode::Find(std::string_view pattern) { return FirstNode(FindAll(pattern)); }

// A value with qualifiers lies one level down.
XmpNode& XmpNode::value() {
  XmpNode* qualified = Find("rdf:value");
  return qualified == nullptr ? *this : *qualified;
}

std::string_view XmpNode::text() {
  const XmpNode& node = value();
  return Trim(node.attribute_.empty() ? node.element_.text().get() : node.attribute_.value());
}

double XmpNode::number() { return ParseNumber(text()).value_or(NAN); }

std::vector<double> XmpNode::numbers() {
  std::vector<double> found;
  for (XmpNode* item : items()) found.push_back(item->number());
  return found;
}

void XmpNode::SetText(const std::string& text) {
  if (this->text() == text) return;
  XmpNode& node = value();
  node.edited_ = true;
  if (node.attribute_.empty()) {
    node.element_.text().set(text.c_str());
  } else {
    node.attribute_.set_value(text.c_str());
  }
}

void XmpNode::SetNumber(double number) {
  if (number != this->number()) SetText(std::format("{:.12g}", number));
}

void XmpNode::SetNumbers(const std::vector<double>& numbers) {
  std::size_t next = 0;
  for (XmpNode* item : items()) item->SetNumber(numbers.at(next++));
}

// Lists the elements and attributes under their usual prefixes.
class XmpPacket::Indexer final : public pugi::xml_tree_walker {
 public:
  explicit Indexer(XmpPacket& packet) : packet_(packet) {}

  bool for_each(pugi::xml_node& element) override {
    // pugixml recurses to remove an element, and searches an element to remove an attribute.
    constexpr int kMaxDepth = 64;
    constexpr std::ptrdiff_t kMaxAttributes = 4096;
    if (element.type() != pugi::node_element) return true;
    const auto attributes = element.attributes();
    if (depth() > kMaxDepth || std::distance(attributes.begin(), attributes.end()) > kMaxAttributes)
      return false;
    CloseTo(depth());
    for (const pugi::xml_attribute attribute : attributes) {
      if (const auto prefix = DeclaredPrefix(attribute)) {
        bindings_[*prefix].push_back(UsualPrefix(attribute.value()));
      }
    }
    const bool in_property =
        Add(element.name(), element, {}, !open_.empty() && open_.back().second);
    open_.emplace_back(packet_.nodes_.size() - 1, in_property);
    for (const pugi::xml_attribute attribute : attributes) {
      if (!DeclaredPrefix(attribute) && !WrittenPrefix(attribute.name()).empty()) {
        Add(attribute.name(), element, attribute, in_property);
      }
    }
    return true;
  }

  bool end(pugi::xml_node& /*document*/) override {
    CloseTo(0);
    return true;
  }

 private:
  // Returns whether the node is a property, or is inside one.
  bool Add(std::string_view name, pugi::xml_node element, pugi::xml_attribute attribute,
           bool in_property) {
    XmpNode& node = packet_.nodes_.emplace_back();
    // Readers take a prefix that nothing binds for the usual one.
    const std::string_view written = WrittenPrefix(name);
    const std::vector<std::string_view>& bound = bindings_[written];
    node.prefix_ = bound.empty() ? written : bound.back();
    if (node.prefix_ == "xap") node.prefix_ = "xmp";
    node.local_name_ = LocalName(name);
    node.element_ = element;
    node.attribute_ = attribute;
    const bool wraps = node.prefix_.empty() || node.prefix_ == "rdf" || node.prefix_ == "x" ||
                       node.local_name_ == "xmpmeta" || node.local_name_ == "RDF" ||
                       (node.local_name_ == "Description" && node.prefix_ == "?");
    if (!in_property && !wraps) packet_.properties_.push_back(packet_.nodes_.size() - 1);
    return in_property || !wraps;
  }

  void CloseTo(std::size_t depth) {
    for (; open_.size() > depth; open_.pop_back()) {
      XmpNode& node = packet_.nodes_[open_.back().first];
      node.inside_ = packet_.nodes_.size() - 1 - open_.back().first;
      for (const pugi::xml_attribute attribute : node.element_.attributes()) {
        if (const auto prefix = DeclaredPrefix(attribute)) bindings_[*prefix].pop_back();
      }
    }
  }

  XmpPacket& packet_;
  std::vector<std::pair<std::size_t, bool>> open_;  // Each element, and what Add said of it.
  std::map<std::string_view, std::vector<std::string_view>> bindings_;
};

bool XmpPacket::Parse(std::string_view text) {
  Indexer indexer(*this);
  return ParseXml(text, document_) && document_.traverse(indexer);
}

std::vector<XmpNode*> XmpPacket::FindAll(std::string_view pattern) {
  std::vector<XmpNode*> found;
  for (const std::size_t index : properties_) {
    if (nodes_[index].Matches(pattern)) found.push_back(&nodes_[index]);
  }
  return found;
}

XmpNode* XmpPacket::Find(std::string_view pattern) { return FirstNode(FindAll(pattern)); }

void XmpPacket::EraseEverywhere(bool (*is_named)(std::string_view local_name)) {
  for (XmpNode& node : nodes_) {
    if (is_named(node.local_name_)) node.Erase();
  }
}

std::optional<std::string> XmpPacket::Finish() {
  if (std::ranges::none_of(nodes_, [](const XmpNode& it) { return it.edited_ || it.erased_; })) {
    return std::nullopt;
  }
  // Some readers look no further than a namespace's declaration, so it goes with its last property.
  std::set<std::string, std::less<>> lost;
  std::set<std::string, std::less<>> used;
  std::size_t erased_until = 0;
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    const XmpNode& node = nodes_[i];
    if (node.erased_) erased_until = std::max(erased_until, i + 1 + node.inside_);
    const char* name = node.attribute_.empty() ? node.element_.name() : node.attribute_.name();
    (i < erased_until ? lost : used).emplace(WrittenPrefix(name));
  }
  for (XmpNode& node : nodes_ | std::views::reverse) {
    if (!node.attribute_.empty()) {
      if (node.erased_) node.element_.remove_attribute(node.attribute_);
    } else if (node.erased_) {
      // Empty text in its place keeps the parent's end tag.
      node.element_.parent().insert_child_before(pugi::node_pcdata, node.element_);
      node.element_.parent().remove_child(node.element_);
    } else {
      for (pugi::xml_attribute next = node.element_.first_attribute(); !next.empty();) {
        const pugi::xml_attribute attribute = std::exchange(next, next.next_attribute());
        const auto prefix = DeclaredPrefix(attribute);
        if (prefix && lost.contains(*prefix) && !used.contains(*prefix)) {
          node.element_.remove_attribute(attribute);
        }
      }
    }
  }
  nodes_.clear();
  properties_.clear();
  return document_.document_element().empty() ? "" : PrintXml(document_);
}

double NumberOf(XmpNode* node) { return node == nullptr ? NAN : node->number(); }

bool MayHoldProperty(std::string_view text, std::string_view pattern) {
  const auto holds = [&](std::string_view part) {
    return text.find(part) != std::string_view::npos;
  };
  const std::string_view name = LocalName(pattern);
  const std::string_view prefix = WrittenPrefix(pattern);
  return holds(name.substr(0, name.find('*'))) &&
         (holds(pattern.substr(0, prefix.size() + 1)) ||
          std::ranges::any_of(kXmpNamespaces, [&](const auto& row) {
            return row.first == prefix && holds(row.second);
          }));
}

}  // namespace sluice::codecs
