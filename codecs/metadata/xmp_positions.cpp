#include "codecs/metadata/xmp_positions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "common/base/text.h"

namespace sluice::codecs {
namespace {

void SetIfThere(XmpNode* node, double number) {
  if (node != nullptr) node->SetNumber(number);
}

// A size that is absent is that of a point.
double SizeOf(XmpNode* node) { return node == nullptr ? 0 : node->number(); }

// Whether a position in fractions of the sides is another in the result.
bool MovesFractions(const PhotoChange& change) {
  return change.Has(effect::kReframe | effect::kTurn);
}

// Only the Metadata Working Group says that its regions are in the picture as stored. Programs
// differ on the others, so those can follow only where the two are the same.
bool IsStoredUpright(const PhotoChange& change) { return change.orientation == 1; }

// Drops the regions for which `follow` returns false. Returns whether any are left.
bool FollowEachRegion(const XmpEdit& edit, bool (*follow)(XmpNode&, const PhotoChange&)) {
  bool kept = false;
  bool lost = false;
  for (XmpNode* property : edit.properties) {
    for (XmpNode* region : property->items()) {
      const bool follows = follow(*region, edit.change);
      if (!follows) region->Erase();
      (follows ? kept : lost) = true;
    }
  }
  if (kept && lost) {
    WarnOnce(edit.warnings,
             "some of the XMP's faces and other regions were dropped: they are not in the result");
  }
  return kept;
}

// An area is its centre, and then perhaps its sides, or a diameter in the picture's shorter side.
bool FollowCentredArea(XmpNode& area, const PhotoChange& change) {
  const auto field = [&](const char* name) { return area.Find(std::format("stArea:{}", name)); };
  XmpNode* unit = field("unit");
  const bool in_pixels = unit != nullptr && unit->text() == "pixel";
  if (!in_pixels && !MovesFractions(change)) return true;
  const double across = in_pixels ? change.from.width : 1;
  const double down = in_pixels ? change.from.height : 1;
  const double width = SizeOf(field("w")) / across;
  const double height = SizeOf(field("h")) / down;
  const auto left = change.FollowArea({NumberOf(field("x")) / across - width / 2,
                                       NumberOf(field("y")) / down - height / 2, width, height});
  if (!left) return false;
  const double new_across = in_pixels ? change.to.width : 1;
  const double new_down = in_pixels ? change.to.height : 1;
  SetIfThere(field("x"), (left->x + left->width / 2) * new_across);
  SetIfThere(field("y"), (left->y + left->height / 2) * new_down);
  SetIfThere(field("w"), left->width * new_across);
  SetIfThere(field("h"), left->height * new_down);
  const double shrinks = 1.0 * std::min(change.from.width, change.from.height) /
                         std::min(change.to.width, change.to.height);
  const double diameter = SizeOf(field("d")) / change.coordinates.x.scale;
  SetIfThere(field("d"), in_pixels ? diameter : diameter * shrinks);
  return std::isfinite(diameter);
}

bool FollowMwgRegion(XmpNode& region, const PhotoChange& change) {
  XmpNode* area = region.Find("mwg-rs:Area");
  return area != nullptr && FollowCentredArea(*area, change);
}

bool FollowAcdseeRegion(XmpNode& region, const PhotoChange& change) {
  XmpNode* shown = region.Find("acdsee-rs:DLYArea");
  XmpNode* detected = region.Find("acdsee-rs:ALGArea");
  return shown != nullptr && FollowCentredArea(*shown, change) &&
         (detected == nullptr || FollowCentredArea(*detected, change));
}

// Readers take regions for stale where the size that they were made for is not the picture's.
bool FollowSizedRegions(const XmpEdit& edit, bool (*follow)(XmpNode&, const PhotoChange&)) {
  const PhotoChange& change = edit.change;
  for (XmpNode* property : edit.properties) {
    XmpNode* width = property->Find("stDim:w");
    XmpNode* height = property->Find("stDim:h");
    // Some programs state the size as displayed.
    const bool displayed = !MovesFractions(change) && change.from.width != change.from.height &&
                           NumberOf(width) == change.from.height &&
                           NumberOf(height) == change.from.width;
    SetIfThere(displayed ? height : width, change.to.width);
    SetIfThere(displayed ? width : height, change.to.height);
  }
  const bool none = edit.properties.front()->items().empty();
  return (none && !MovesFractions(change)) || FollowEachRegion(edit, follow);
}

// A person may be named without a rectangle, and may then have been cut off unnoticed.
bool FollowMicrosoftRegion(XmpNode& region, const PhotoChange& change) {
  XmpNode* rectangle = region.Find("MPReg:Rectangle");
  if (rectangle == nullptr) return true;
  std::vector<double> numbers;
  for (const std::string_view part : Split(rectangle->text(), ',')) {
    numbers.push_back(ParseNumber(Trim(part)).value_or(NAN));
  }
  if (numbers.size() != 4) return false;
  const auto left = change.FollowArea({numbers[0], numbers[1], numbers[2], numbers[3]});
  if (!left) return false;
  rectangle->SetText(
      std::format("{:.6f}, {:.6f}, {:.6f}, {:.6f}", left->x, left->y, left->width, left->height));
  return true;
}

// A rectangle by its corner, a circle by its centre and its radius across, or a polygon.
bool FollowIptcRegion(XmpNode& region, const PhotoChange& change) {
  XmpNode* boundary = region.Find("Iptc4xmpExt:RegionBoundary");
  if (boundary == nullptr) return true;
  XmpNode* unit = boundary->Find("Iptc4xmpExt:rbUnit");
  const bool in_pixels = unit != nullptr && unit->text() == "pixel";
  if (!in_pixels && !MovesFractions(change)) return true;
  if (!IsStoredUpright(change)) return false;
  const double across = in_pixels ? change.from.width : 1;
  const double down = in_pixels ? change.from.height : 1;
  const double new_across = in_pixels ? change.to.width : 1;
  const double new_down = in_pixels ? change.to.height : 1;
  std::vector<XmpNode*> shapes = boundary->items();
  if (shapes.empty()) shapes.push_back(boundary);
  for (XmpNode* shape : shapes) {
    const auto field = [&](const char* name) {
      return shape->Find(std::format("Iptc4xmpExt:rb{}", name));
    };
    const auto left = change.FollowArea({NumberOf(field("X")) / across, NumberOf(field("Y")) / down,
                                         SizeOf(field("W")) / across, SizeOf(field("H")) / down});
    const double radius = SizeOf(field("Rx")) / across * change.from.width /
                          change.coordinates.x.scale / change.to.width;
    if (!left || !std::isfinite(radius)) return false;
    SetIfThere(field("X"), left->x * new_across);
    SetIfThere(field("Y"), left->y * new_down);
    SetIfThere(field("W"), left->width * new_across);
    SetIfThere(field("H"), left->height * new_down);
    SetIfThere(field("Rx"), radius * new_across);
  }
  return true;
}

// Along one side: the picture's size, the whole panorama's, and where the picture begins in that.
bool FollowPanoramaSide(const std::array<XmpNode*, 3>& side, const LinearMap& map, int before,
                        int after) {
  const auto [size, whole, start] = side;
  // The panorama's pixels in one of the input, which an earlier resize may have left at other
  // than 1.
  const double unit = NumberOf(size) / before;
  const double new_whole = std::round(NumberOf(whole) / unit / map.scale);
  double new_start = std::round((NumberOf(start) / unit + map.offset) / map.scale);
  const bool sound = unit > 0 && new_whole >= 1 && new_whole < 1e10 && std::abs(new_start) < 1e10;
  if (!sound) return false;
  // Past its right edge a panorama begins again, but rounding must not take a picture there.
  if (new_start >= new_whole) new_start -= new_whole;
  if (new_start + after == new_whole + 1 && new_start > 0) --new_start;
  const bool padded = map(0) < -0.5 || map(after) > before + 0.5;
  if (padded && (new_start < 0 || new_start + after > new_whole)) return false;
  size->SetNumber(after);
  whole->SetNumber(new_whole);
  start->SetNumber(new_start);
  return true;
}

}  // namespace

bool FollowMwgRegions(const XmpEdit& edit) { return FollowSizedRegions(edit, FollowMwgRegion); }

bool FollowAcdseeRegions(const XmpEdit& edit) {
  return (IsStoredUpright(edit.change) || !MovesFractions(edit.change)) &&
         FollowSizedRegions(edit, FollowAcdseeRegion);
}

bool FollowMicrosoftRegions(const XmpEdit& edit) {
  return IsStoredUpright(edit.change) && FollowEachRegion(edit, FollowMicrosoftRegion);
}

bool FollowIptcRegions(const XmpEdit& edit) { return FollowEachRegion(edit, FollowIptcRegion); }

bool FollowPanorama(const XmpEdit& edit) {
  const PhotoChange& change = edit.change;
  const auto find = [&](const char* name) {
    return edit.packet.Find(std::format("GPano:{}Pixels", name));
  };
  const std::array across{find("CroppedAreaImageWidth"), find("FullPanoWidth"),
                          find("CroppedAreaLeft")};
  const std::array down{find("CroppedAreaImageHeight"), find("FullPanoHeight"),
                        find("CroppedAreaTop")};
  // Without any sizes, the picture is the whole panorama.
  if (std::ranges::count(across, nullptr) + std::ranges::count(down, nullptr) == 6) {
    return !change.reframes() && !change.turns_display();
  }
  return IsStoredUpright(change) && !change.turns() &&
         FollowPanoramaSide(across, change.coordinates.x, change.from.width, change.to.width) &&
         FollowPanoramaSide(down, change.coordinates.y, change.from.height, change.to.height);
}

// The reference pixel is counted as in FITS, from 1 at the centre of the bottom left pixel, in a
// picture of the reference size.
bool FollowSkyCoordinates(const XmpEdit& edit) {
  const PhotoChange& change = edit.change;
  const auto find = [&](const char* name) {
    return edit.packet.Find(std::format("avm:Spatial.{}", name));
  };
  const std::array lists{find("ReferenceDimension"), find("ReferencePixel"), find("Scale")};
  const auto is_pair = [](XmpNode* list) { return list != nullptr && list->items().size() == 2; };
  if (!std::ranges::all_of(lists, is_pair) || !IsStoredUpright(change) || change.turns() ||
      find("CDMatrix") != nullptr) {
    return false;
  }
  std::vector<double> size = lists[0]->numbers();
  std::vector<double> pixel = lists[1]->numbers();
  std::vector<double> scale = lists[2]->numbers();
  const auto& [x, y, z] = change.coordinates;
  const double across = change.from.width / size[0];
  const double down = change.from.height / size[1];
  pixel = {ToResult(x, (pixel[0] - 0.5) * across) + 0.5,
           change.to.height - ToResult(y, change.from.height - (pixel[1] - 0.5) * down) + 0.5};
  scale = {scale[0] / across * x.scale, scale[1] / down * y.scale};
  if (!std::isfinite(pixel[0] + pixel[1] + scale[0] + scale[1])) return false;
  lists[0]->SetNumbers({1.0 * change.to.width, 1.0 * change.to.height});
  lists[1]->SetNumbers(pixel);
  lists[2]->SetNumbers(scale);
  return true;
}

}  // namespace sluice::codecs
