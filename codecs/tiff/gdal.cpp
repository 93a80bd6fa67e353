#include "codecs/tiff/gdal.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <ranges>
#include <set>

#include "codecs/metadata/xmp.h"
#include "codecs/tiff/free_fields.h"
#include "codecs/tiff/xml_edit.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// GDAL compares names, roles and domains whatever their case, so these are in lower case.
struct GdalItem {
  explicit GdalItem(pugi::xml_node element)
      : node(element),
        name(Lower(element.attribute("name").value())),
        role(Lower(element.attribute("role").value())),
        domain(Lower(element.attribute("domain").value())),
        band(AttributeNumber(element, "sample")) {}

  [[nodiscard]] std::string_view text() const { return Trim(node.text().get()); }
  // Returns false where it holds no number.
  [[nodiscard]] bool Apply(const LinearMap& map) const {
    // The numbers of a camera model may be followed by their unit.
    const std::optional<double> number = ParseNumber(text().substr(0, text().find(' ')));
    if (number && map != LinearMap{}) node.text().set(std::format("{}", map(*number)).c_str());
    return number.has_value();
  }

  pugi::xml_node node;
  std::string name;
  std::string role;
  std::string domain;
  std::optional<double> band;  // From 0.
};

bool IsAmong(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

// Whether it sums up the input's samples, or says how they or their overviews were stored.
bool IsPassing(const GdalItem& item) {
  return item.name.starts_with("statistics_") || item.name.starts_with("ovr_") ||
         item.name.starts_with("internal_mask_flags_") ||
         IsAmong(item.name, {"nbits", "overview_resampling", "aligned_levels"}) ||
         IsAmong(item.domain, {"image_structure", "rio_overview"});
}

// Each rule brings an item up to date and returns nothing, or returns the warning with which it is
// dropped. That is empty where nothing is lost.
using GdalVerdict = std::optional<std::string_view>;

// The result's own tags say which bands are its colours, and which is alpha.
bool OverrulesGdalColour(const GdalItem& item, int band, const PageChange& change) {
  const std::string colour = Lower(item.text());
  return (band < change.layout.colours && change.layout.colours > 1) || colour == "palette" ||
         (colour == "alpha" && !change.layout.alpha);
}

// Gives each band of the result a copy of the items of the band that it comes of.
void FollowGdalBands(pugi::xml_node root, const PageChange& change, Warnings& warnings) {
  constexpr std::size_t kMostCopies = 16;  // A long list of picks must not multiply a vast item.
  std::multimap<double, int> heirs;
  for (int band = 0; band < change.to.channels; ++band) {
    const std::optional<int> source = change.ChannelInInput(band);
    if (source && heirs.count(*source) <= kMostCopies) heirs.emplace(*source, band);
  }
  // A band that was left out takes its items with it, which is no loss.
  const bool mixed = change.mixes_channels();
  for (const pugi::xml_node element : ChildrenNamed(root, "Item")) {
    const GdalItem item(element);
    if (!item.band) continue;
    const bool is_colour = item.role == "colorinterp";
    const auto [first, end] = heirs.equal_range(*item.band);
    for (const auto& [source, band] : std::ranges::subrange(first, end)) {
      if (is_colour && OverrulesGdalColour(item, band, change)) continue;
      SetAttributeNumber(root.insert_copy_before(element, element), "sample", band);
    }
    const bool lost = first == end ? mixed : heirs.count(*item.band) > kMostCopies;
    if (lost && !is_colour && !IsPassing(item)) {
      WarnOnce(warnings, "GDAL's metadata of single bands was dropped: the channels changed");
    }
    RemoveElement(element);
  }
}

// A band's physical value is sample * scale + offset, in its unit.
GdalVerdict FollowGdalScale(const GdalItem& item, const PageChange& change) {
  if (!IsAmong(item.role, {"scale", "offset", "unittype"})) return std::nullopt;
  const ValueChange& values = change.values;
  if (values.keeps_levels() && (item.role != "scale" || item.Apply({1 / values.range_gain})))
    return std::nullopt;
  const bool says_nothing = ParseNumber(item.text()) == (item.role == "scale" ? 1 : 0);
  return says_nothing ? "" : "GDAL's scale, offset or unit was dropped: the values changed";
}

GdalVerdict FollowGdalClasses(const GdalItem& item, const PageChange& change) {
  if (item.name == "nodata_values" && (!change.values.copied || change.changes_channels())) {
    return "GDAL's no-data colour was dropped: the values changed";
  }
  const bool of_classes =
      item.role == "rat" || (item.name == "layer_type" && item.text() == "thematic");
  // An attribute table's field of this usage counts the pixels of each class.
  const bool counts_pixels = !item.node.first_element_by_path("GDALRasterAttributeTable")
                                  .find_child([](pugi::xml_node field) {
                                    return field.child("Usage").text().as_int() == 1;
                                  })
                                  .empty();
  if (of_classes &&
      (!change.values.copied || (counts_pixels && (change.reframes() || change.scales()))))
    return "GDAL's description of the classes was dropped: it does not fit the result";
  return std::nullopt;
}

// The items that count pixels: those of a camera model, and those that tie the picture to arrays of
// longitudes and latitudes.
struct GdalPixelItem {
  std::string_view domain;
  std::string_view name;
  bool across;
  std::optional<double>
      zero;  // Where a position of 0 lies, from the picture's edge. None: a length.
};

constexpr std::array<GdalPixelItem, 8> kGdalPixelItems{{{"rpc", "samp_off", true, 0.5},
                                                        {"rpc", "line_off", false, 0.5},
                                                        {"rpc", "samp_scale", true, {}},
                                                        {"rpc", "line_scale", false, {}},
                                                        {"geolocation", "pixel_offset", true, 0},
                                                        {"geolocation", "line_offset", false, 0},
                                                        {"geolocation", "pixel_step", true, {}},
                                                        {"geolocation", "line_step", false, {}}}};

GdalVerdict FollowGdalPlace(const GdalItem& item, const PageChange& change) {
  constexpr std::string_view kStale =
      "some of GDAL's metadata was dropped: its sizes, places or ranges do not fit the result";
  if (change.turns() && IsAmong(item.domain, {"rpc", "geolocation"})) {
    return "GDAL's camera model or geolocation arrays were dropped: the picture was turned";
  }
  for (const GdalPixelItem& known : kGdalPixelItems) {
    if (known.domain != item.domain || known.name != item.name) continue;
    const LinearMap& map = known.across ? change.coordinates.x : change.coordinates.y;
    const double offset = known.zero ? ToResult(map, *known.zero) - *known.zero : 0;
    return item.Apply({1 / map.scale, offset}) ? GdalVerdict() : kStale;
  }
  // A tile pyramid's grid, a satellite's own description, and the labels of planetary images.
  const bool of_this_grid =
      IsAmong(item.domain, {"tiling_scheme", "imd", "json:isis3", "json:vicar", "xml:pds4"});
  const bool stale =
      (of_this_grid && change.moves()) ||
      (item.role.empty() && IsStaleField(item.name, item.text(), change, item.band.has_value()));
  return stale ? kStale : GdalVerdict();
}

// The server does not know a result's folder.
bool HasRelativeGeolocation(std::span<const pugi::xml_node> elements) {
  return std::ranges::any_of(elements, [](pugi::xml_node element) {
    const GdalItem item(element);
    return item.domain == "geolocation" && item.name.ends_with("_relative_to_source") &&
           !IsAmong(Lower(item.text()), {"no", "false", "off", "0"});
  });
}

// A band with an offset or a unit has a scale of 1 unless it states one.
void StateGdalScales(pugi::xml_node root) {
  std::set<double> calibrated;
  std::set<double> scaled;
  for (const pugi::xml_node element : ChildrenNamed(root, "Item")) {
    const GdalItem item(element);
    if (item.band && item.role == "scale") scaled.insert(*item.band);
    if (item.band && IsAmong(item.role, {"offset", "unittype"})) calibrated.insert(*item.band);
  }
  for (const double band : calibrated) {
    if (scaled.contains(band)) continue;
    pugi::xml_node scale = root.append_child("Item");
    scale.append_attribute("name") = "SCALE";
    SetAttributeNumber(scale, "sample", band);
    scale.append_attribute("role") = "scale";
    scale.text() = "1";
  }
}

// What is damaged may hold any item.
bool AnyGdalItem(std::string_view xml, bool (*is_wanted)(const GdalItem&)) {
  pugi::xml_document document;
  if (!ParseShallowXml(xml, document)) return !xml.empty();
  return std::ranges::any_of(ChildrenNamed(document.document_element(), "Item"),
                             [&](pugi::xml_node element) { return is_wanted(GdalItem(element)); });
}

}  // namespace

void FollowGdalItems(std::string& xml, const PageChange& change, Warnings& warnings) {
  pugi::xml_document document;
  if (!ParseShallowXml(xml, document)) {
    xml.clear();
    warnings.emplace_back("GDAL's metadata was dropped: it is damaged");
    return;
  }
  const pugi::xml_node root = document.document_element();
  if (change.changes_channels()) FollowGdalBands(root, change, warnings);
  if (change.values.range_gain != 1) StateGdalScales(root);
  const std::vector<pugi::xml_node> elements = ChildrenNamed(root, "Item");
  const bool relative = HasRelativeGeolocation(elements);
  for (const pugi::xml_node element : elements) {
    const GdalItem item(element);
    GdalVerdict verdict;
    if (IsPassing(item)) verdict = "";
    if (relative && item.domain == "geolocation")
      verdict = "GDAL's geolocation arrays were dropped: they are files beside the input";
    for (const auto rule : {FollowGdalScale, FollowGdalClasses, FollowGdalPlace}) {
      if (!verdict) verdict = rule(item, change);
    }
    if (!verdict) continue;
    if (!verdict->empty()) WarnOnce(warnings, std::string(*verdict));
    RemoveElement(element);
  }
  xml = ChildrenNamed(root, "").empty() ? "" : PrintXml(document);
}

void StripGdalPlace(std::string& xml) {
  pugi::xml_document document;
  if (!ParseShallowXml(xml, document)) return;  // FollowGdalItems drops it.
  for (const pugi::xml_node element : ChildrenNamed(document.document_element(), "Item")) {
    const GdalItem item(element);
    if (NamesPlace(item.name) || item.domain == "xml:xmp") RemoveElement(element);
  }
  xml = PrintXml(document);
}

bool HasLastingGdalItems(std::string_view xml) {
  return AnyGdalItem(xml, [](const GdalItem& item) { return !IsPassing(item); });
}

}  // namespace sluice::codecs
