// The JSON is cut into its members and not parsed, since Python writes NaN, which JSON libraries
// refuse, and a user's values must keep their spelling.

#include "codecs/tiff/shaped.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>
#include <vector>

#include "codecs/tiff/free_fields.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

struct ShapedMember {
  std::string name;  // Without its quotes.
  std::string value;
};

// Empty where `json` is no object.
std::vector<ShapedMember> ShapedMembers(std::string_view json) {
  std::vector<ShapedMember> members;
  std::size_t depth = 0;
  std::size_t start = 1;
  std::size_t colon = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    if (letter == '"') quoted = !quoted;
    if (quoted) {
      if (letter == '\\') ++at;
      continue;
    }
    if (depth == 1 && letter == ':') colon = at;
    if (depth == 1 && (letter == ',' || letter == '}')) {
      const std::string_view name = colon > start ? Trim(json.substr(start, colon - start)) : "";
      if (name.size() < 2) return {};
      members.push_back({std::string(name.substr(1, name.size() - 2)),
                         std::string(Trim(json.substr(colon + 1, at - colon - 1)))});
      if (letter == '}') return members;
      start = at + 1;
    }
    if (letter == '{' || letter == '[') ++depth;
    if (letter == '}' || letter == ']') --depth;
  }
  return {};
}

// The sides of one page, as they stand in the shape of the whole array.
std::vector<std::string> PageSides(const Shape& shape, bool planar) {
  std::vector sides{std::to_string(shape.height), std::to_string(shape.width)};
  if (shape.channels > 1)
    sides.insert(planar ? sides.begin() : sides.end(), std::to_string(shape.channels));
  return sides;
}

// `shape` is a list in brackets. `axes` is a letter for each of its sides in quotes, or is empty.
bool FollowShapeAndAxes(std::string& shape, std::string& axes, const PageChange& change,
                        bool planar) {
  const std::vector<std::string> before = PageSides(change.from, planar);
  const std::vector<std::string> after = PageSides(change.to, planar);
  if (before == after) return true;
  if (shape.size() < 2 || (shape.back() != ']' && shape.back() != ')')) return false;
  std::vector<std::string> sides;
  for (const auto side : Split(std::string_view(shape).substr(1, shape.size() - 2), ','))
    sides.emplace_back(Trim(side));
  const std::size_t count = sides.size();
  const auto page = std::ranges::find_end(sides, before);
  if (page.empty()) return false;
  const std::size_t first = page.begin() - sides.begin();
  sides.insert(sides.erase(page.begin(), page.end()), after.begin(), after.end());
  shape.replace(1, shape.size() - 2, Join(sides));

  if (axes.empty() || sides.size() == count) return true;
  if (axes.size() != count + 2) return false;
  const bool fewer = sides.size() < count;
  axes.replace(1 + first + (planar ? 0 : 2), fewer ? 1 : 0, fewer ? "" : "S");
  return true;
}

// Returns false where the member must go. These names have a meaning from OME and ImageJ.
bool FollowShapedMember(ShapedMember& member, const PageChange& change) {
  const std::optional<double> number = ParseNumber(member.value);
  const bool across = member.name == "PhysicalSizeX" || member.name == "xorigin";
  const bool down = member.name == "PhysicalSizeY" || member.name == "yorigin";
  if (!number || (!across && !down)) {
    // A list of spacings has one for each axis, where a lone one is that of the slices.
    const bool spacings = member.name == "spacing" && member.value.starts_with('[');
    return !IsStaleField(spacings ? "pixel size" : member.name, member.value, change);
  }
  const LinearMap map = change.MapAlong(across ? 0 : 1);
  const double now =
      member.name.ends_with("origin") ? ToResult(map, *number) : *number * std::abs(map.scale);
  if (now != *number) member.value = std::format("{}", now);
  return true;
}

// The name that a member has once the axes are exchanged.
std::string_view ExchangedShapedName(std::string_view name) {
  for (const auto& [across, down] : {std::pair("PhysicalSizeX", "PhysicalSizeY"),
                                     {"PhysicalSizeXUnit", "PhysicalSizeYUnit"},
                                     {"xorigin", "yorigin"}}) {
    if (name == across) return down;
    if (name == down) return across;
  }
  return name;
}

bool FollowShapedJson(std::string& json, const PageChange& change, bool planar,
                      Warnings& warnings) {
  std::vector<ShapedMember> members = ShapedMembers(json);
  const auto shape = std::ranges::find(members, "shape", &ShapedMember::name);
  const auto axes = std::ranges::find(members, "axes", &ShapedMember::name);
  std::string no_axes;
  if (shape == members.end() ||
      !FollowShapeAndAxes(shape->value, axes == members.end() ? no_axes : axes->value, change,
                          planar)) {
    return false;
  }
  std::vector<std::string> kept;
  for (ShapedMember& member : members) {
    if (member.name == "truncated") continue;  // A result has a directory for every page.
    if (FollowShapedMember(member, change)) {
      const std::string_view name =
          change.exchanges_sides() ? ExchangedShapedName(member.name) : member.name;
      kept.push_back(std::format("\"{}\": {}", name, member.value));
    } else {
      WarnOnce(warnings,
               "sizes, places or ranges in the TIFF's description were dropped: they do not fit "
               "the result");
    }
  }
  json = '{' + Join(kept) + '}';
  return true;
}

}  // namespace

void FollowShaped(std::string& text, const PageChange& change, bool planar, Warnings& warnings) {
  if (text.starts_with('{')) {
    if (FollowShapedJson(text, change, planar, warnings)) return;
  } else {
    const std::size_t start = text.find('=') + 1;
    std::string shape(Trim(std::string_view(text).substr(start)));
    std::string no_axes;
    if (FollowShapeAndAxes(shape, no_axes, change, planar)) {
      text = text.substr(0, start) + shape;
      return;
    }
  }
  text.clear();
  warnings.emplace_back(
      "the TIFF's description of its axes was dropped: it does not fit the result");
}

std::vector<StackChannel> ShapedChannels(std::string_view text, std::span<const PageInfo> pages) {
  const std::vector<ShapedMember> members = ShapedMembers(text);
  const auto inside = [&](const char* name) {
    const auto found = std::ranges::find(members, name, &ShapedMember::name);
    if (found == members.end() || found->value.size() < 2) return std::string_view();
    return std::string_view(found->value).substr(1, found->value.size() - 2);
  };
  const std::vector<std::string_view> sides = Split(inside("shape"), ',');
  const std::size_t axis = Lower(inside("axes")).find('c');
  if (axis >= sides.size() || inside("axes").size() != sides.size()) return {};
  const auto product = [&](std::size_t first) {
    double samples = 1;
    for (std::size_t i = first; i < sides.size(); ++i)
      samples *= ParseNumber(Trim(sides[i])).value_or(0);
    return samples / static_cast<double>(pages.front().shape.samples());
  };
  // In pages: the whole array, and what lies between two of its channels.
  const double all = product(0);
  const double step = product(axis + 1);
  const double count = product(axis) / step;
  const bool sound =
      step >= 1 && count >= 1 && step * count <= all && all <= static_cast<double>(pages.size());
  return sound ? ChannelsInTurn(static_cast<std::size_t>(all), static_cast<std::size_t>(step),
                                static_cast<int>(count))
               : std::vector<StackChannel>();
}

bool IsOnlyShape(std::string_view text) {
  return !text.starts_with('{') || ShapedMembers(text).size() == 1;
}

}  // namespace sluice::codecs
