#include "codecs/tiff/ome_rois.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <map>
#include <string>
#include <utility>

#include "codecs/tiff/xml_edit.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

using OmePoint = std::array<double, 2>;

struct OmeAxisAttributes {
  std::array<const char*, 3> positions;
  const char* side;
  const char* radius;
};

constexpr std::array<OmeAxisAttributes, 2> kOmeShapeAttributes{
    {{{"X", "X1", "X2"}, "Width", "RadiusX"}, {{"Y", "Y1", "Y2"}, "Height", "RadiusY"}}};

constexpr auto kOmeShapes = std::to_array<std::string_view>(
    {"Rectangle", "Mask", "Ellipse", "Point", "Label", "Line", "Polyline", "Polygon"});

// Takes one shape to the result, and finds the box around it.
class OmeShapeMover {
 public:
  explicit OmeShapeMover(const PageChange& change)
      : change_(change), maps_{change.MapAlong(0), change.MapAlong(1)} {}

  // Returns false where the shape must be dropped.
  bool Move(pugi::xml_node shape) {
    const auto is_geometry = [](pugi::xml_node node) {
      return std::ranges::count(kOmeShapes, LocalName(node.name())) > 0;
    };
    // Before the schema of 2016, the geometry was an element inside the shape.
    const pugi::xml_node geometry = is_geometry(shape) ? shape : shape.find_child(is_geometry);
    if (geometry.empty() || !shape.attribute("Transform").empty()) return false;
    // A mask has a bit for each pixel.
    if (LocalName(geometry.name()) == "Mask" && (change_.scales() || change_.turns())) return false;
    MoveAttributes(geometry);
    if (!MovePoints(geometry.attribute("Points")) || !IsInResult(MoveTransform(shape)))
      return false;
    if (change_.exchanges_sides()) ExchangeAxes(shape, geometry);
    return true;
  }

 private:
  using Affine = std::array<std::array<double, 3>, 2>;

  static void ExchangeAxes(pugi::xml_node shape, pugi::xml_node geometry) {
    const auto& [across, down] = kOmeShapeAttributes;
    for (std::size_t i = 0; i < across.positions.size(); ++i)
      ExchangeAttributes(geometry, across.positions.at(i), down.positions.at(i));
    ExchangeAttributes(geometry, across.side, down.side);
    ExchangeAttributes(geometry, across.radius, down.radius);
    for (const auto& [one, other] : {std::pair("A00", "A11"), {"A01", "A10"}, {"A02", "A12"}})
      ExchangeAttributes(ChildNamed(shape, "Transform"), one, other);
  }

  void Include(std::size_t axis, double position) {
    low_.at(axis) = std::min(low_.at(axis), position);
    high_.at(axis) = std::max(high_.at(axis), position);
  }

  void MoveAttributes(pugi::xml_node geometry) {
    for (std::size_t axis = 0; axis < maps_.size(); ++axis) {
      const OmeAxisAttributes& names = kOmeShapeAttributes.at(axis);
      const auto scaled = [&](const char* name) {
        const std::optional<double> length = AttributeNumber(geometry, name);
        const double now = length.value_or(0) / std::abs(maps_.at(axis).scale);
        if (length) SetAttributeNumber(geometry, name, now);
        return now;
      };
      const double side = scaled(names.side);
      const double radius = scaled(names.radius);
      for (const char* name : names.positions) {
        const std::optional<double> position = AttributeNumber(geometry, name);
        if (!position) continue;
        // A mirror takes a rectangle's first edge to its last.
        const double now =
            ToResult(maps_.at(axis), *position) - (maps_.at(axis).scale < 0 ? side : 0);
        SetAttributeNumber(geometry, name, now);
        Include(axis, now - radius);
        Include(axis, now + radius + side);
      }
    }
  }

  // They are such as "0,0 1,2 3,5".
  bool MovePoints(pugi::xml_attribute points) {
    std::string text = points.value();
    std::ranges::replace(text, ',', ' ');
    std::string moved;
    OmePoint point{};
    std::size_t count = 0;
    for (const std::string_view word : Split(text, ' ')) {
      if (word.empty()) continue;
      const std::optional<double> position = ParseNumber(word);
      if (!position) return false;
      const std::size_t axis = count++ % 2;
      point.at(axis) = ToResult(maps_.at(axis), *position);
      Include(axis, point.at(axis));
      if (axis == 0) continue;
      if (change_.exchanges_sides()) std::swap(point[0], point[1]);
      moved += std::format("{},{} ", point[0], point[1]);
    }
    points.set_value(std::string(Trim(moved)).c_str());
    return count % 2 == 0;
  }

  // A shape may have an affine map from its own coordinates to the picture's. Both have moved.
  [[nodiscard]] Affine MoveTransform(pugi::xml_node shape) const {
    const pugi::xml_node element = ChildNamed(shape, "Transform");
    Affine affine{{{1, 0, 0}, {0, 1, 0}}};
    if (element.empty()) return affine;
    for (std::size_t row = 0; row < affine.size(); ++row) {
      std::array<double, 3>& terms = affine.at(row);
      const auto name = [&](std::size_t column) { return std::format("A{}{}", row, column); };
      for (std::size_t i = 0; i < terms.size(); ++i)
        terms.at(i) = AttributeNumber(element, name(i).c_str()).value_or(terms.at(i));
      const auto& [x, y] = maps_;
      const LinearMap& own = maps_.at(row);
      terms = {terms[0] * x.scale / own.scale, terms[1] * y.scale / own.scale,
               ToResult(own, terms[0] * x.offset + terms[1] * y.offset + terms[2])};
      for (std::size_t i = 0; i < terms.size(); ++i)
        SetAttributeNumber(element, name(i).c_str(), terms.at(i));
    }
    return affine;
  }

  [[nodiscard]] bool IsInResult(const Affine& affine) const {
    const auto overlaps = [&](const std::array<double, 3>& terms, int side) {
      const auto [left, right] = std::minmax({terms[0] * low_[0], terms[0] * high_[0]});
      const auto [top, bottom] = std::minmax({terms[1] * low_[1], terms[1] * high_[1]});
      return right + bottom + terms[2] >= 0 && left + top + terms[2] <= side;
    };
    return !change_.crops() ||
           (overlaps(affine[0], change_.SideAlong(0)) && overlaps(affine[1], change_.SideAlong(1)));
  }

  const PageChange& change_;
  std::array<LinearMap, 2> maps_;
  OmePoint low_{1e300, 1e300};
  OmePoint high_{-1e300, -1e300};
};

// What was done to all the images on which an ROI lies.
struct OmeRoiGround {
  const PageChange* change = nullptr;  // Null where they are all gone.
  bool conflict = false;               // They moved differently, or their planes were renumbered.

  void Add(const OmeImage& image) {
    if (image.change == nullptr) return;
    conflict |=
        image.reduced || (change != nullptr && (change->MapAlong(0) != image.change->MapAlong(0) ||
                                                change->MapAlong(1) != image.change->MapAlong(1) ||
                                                change->turn != image.change->turn));
    change = image.change;
  }
};

// Returns whether all of it is kept.
bool FollowOmeRoi(pugi::xml_node roi, const OmeRoiGround& ground) {
  if (ground.change == nullptr || ground.conflict) {
    RemoveElement(roi);
    return !ground.conflict;  // The loss of its image has a warning already.
  }
  const PageChange& change = *ground.change;
  if (!change.moves()) return true;
  bool whole = true;
  bool any = false;
  for (const pugi::xml_node shape : ChildrenNamed(ChildNamed(roi, "Union"), "")) {
    const bool kept = OmeShapeMover(change).Move(shape);
    if (!kept) RemoveElement(shape);
    whole &= kept;
    any |= kept;
  }
  if (!any) RemoveElement(roi);
  return whole && any;
}

}  // namespace

void FollowOmeRois(pugi::xml_node root, std::span<const OmeImage> images,
                   const PageChange& first_page, Warnings& warnings) {
  std::map<std::string, OmeRoiGround> grounds;
  OmeRoiGround of_all{images.empty() ? &first_page : nullptr};
  for (const OmeImage& image : images) {
    of_all.Add(image);
    if (image.pixels.parent() == root) continue;
    for (const pugi::xml_node reference : ChildrenNamed(image.pixels.parent(), "ROIRef"))
      grounds[reference.attribute("ID").value()].Add(image);
  }
  for (const pugi::xml_node roi : ChildrenNamed(root, "ROI")) {
    const auto found = grounds.find(roi.attribute("ID").value());
    if (FollowOmeRoi(roi, found == grounds.end() ? of_all : found->second)) continue;
    WarnOnce(warnings, kOmeRoiWarning);
  }
}

}  // namespace sluice::codecs
