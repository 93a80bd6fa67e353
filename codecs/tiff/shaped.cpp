// The JSON is cut into its members and not parsed, since Python writes NaN, which JSON libraries
// refuse, and a user's values must keep their spelling.

#include "codecs/tiff/shaped.h"

#include <tiff.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>
#include <vector>

#include "codecs/tiff/description.h"
#include "codecs/tiff/free_fields.h"
#include "codecs/tiff/slices.h"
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

// Empty where there is no such member.
std::string_view ShapedValue(const std::vector<ShapedMember>& members, std::string_view name) {
  const auto found = std::ranges::find(members, name, &ShapedMember::name);
  return found == members.end() ? std::string_view() : found->value;
}

// The sides of one page, as they stand in the shape of the whole array.
std::vector<std::string> PageSides(const Shape& shape, bool planar) {
  std::vector sides{std::to_string(shape.height), std::to_string(shape.width)};
  if (shape.channels > 1)
    sides.insert(planar ? sides.begin() : sides.end(), std::to_string(shape.channels));
  return sides;
}

// The sides and the letters of a description's axes.
class ShapedAxes {
 public:
  explicit ShapedAxes(std::string_view text) {
    if (!text.starts_with('{')) {
      Read(Trim(text.substr(text.find('=') + 1)), "");
      return;
    }
    const std::vector<ShapedMember> members = ShapedMembers(text);
    Read(ShapedValue(members, "shape"), ShapedValue(members, "axes"));
  }

  // Without their brackets and their quotes.
  [[nodiscard]] std::string sides() const { return Join(sides_); }
  [[nodiscard]] const std::string& letters() const { return letters_; }

  // How many axes come before those of a page.
  [[nodiscard]] std::optional<std::size_t> Before(const Shape& page, bool planar) const {
    const auto found = std::ranges::find_end(sides_, PageSides(page, planar));
    if (found.empty()) return std::nullopt;
    return found.begin() - sides_.begin();
  }

  // The pages in the axes from `first` on, of the `before` that are not a page's.
  [[nodiscard]] double Pages(std::size_t first, std::size_t before) const {
    double pages = 1;
    for (std::size_t i = first; i < before; ++i)
      pages *= std::max(0.0, std::floor(ParseNumber(sides_[i]).value_or(0)));
    return pages;
  }

  [[nodiscard]] std::optional<std::size_t> Named(char letter, std::size_t before) const {
    const std::size_t axis = Lower(letters_).find(letter);
    return axis < before && letters_.size() == sides_.size() ? std::optional(axis) : std::nullopt;
  }

  // Without a Z, it is the last one whose letter says nothing of what it is.
  [[nodiscard]] std::optional<std::size_t> Depth(std::size_t before) const {
    if (const auto axis = Named('z', before)) return axis;
    for (std::size_t axis = before; axis-- > 0;) {
      if (letters_.size() != sides_.size() || letters_[axis] == 'Q' || letters_[axis] == 'I')
        return axis;
    }
    return std::nullopt;
  }

  // Returns false where they do not fit.
  bool Follow(const PageChange& change, bool planar) {
    const std::vector<std::string> from = PageSides(change.from, planar);
    const std::vector<std::string> to = PageSides(change.to, planar);
    if (from == to && !ChangesDepth(change)) return true;
    const std::optional<std::size_t> before = Before(change.from, planar);
    if (!before) return false;
    const bool lettered = letters_.size() == sides_.size();
    const auto page = sides_.begin() + static_cast<std::ptrdiff_t>(*before);
    sides_.insert(sides_.erase(page, page + std::ssize(from)), to.begin(), to.end());
    if (!letters_.empty() && from.size() != to.size()) {
      if (!lettered) return false;
      const bool fewer = to.size() < from.size();
      letters_.replace(*before + (planar ? 0 : 2), fewer ? 1 : 0, fewer ? "" : "S");
    }
    return !ChangesDepth(change) || Pages(0, *before) == 1 || FollowDepth(change.depth, *before);
  }

 private:
  void Read(std::string_view shape, std::string_view axes) {
    if (axes.size() >= 2) letters_ = axes.substr(1, axes.size() - 2);
    if (shape.size() < 2 || (shape.back() != ']' && shape.back() != ')')) return;
    for (const auto side : Split(shape.substr(1, shape.size() - 2), ','))
      sides_.emplace_back(Trim(side));
  }

  bool FollowDepth(const DepthChange& depth, std::size_t before) {
    const std::optional<std::size_t> axis = Depth(before);
    if (!axis) return depth.to == 1;
    // Volumes of one slice do not take turns in the result, so no axis can come after their depth.
    const bool reordered = depth.from == 1 && depth.to > 1 && Pages(*axis + 1, before) > 1;
    if (reordered || ParseNumber(sides_[*axis]) != depth.from) return false;
    sides_[*axis] = std::to_string(depth.to);
    if (!depth.projected) return true;
    if (letters_.size() == sides_.size()) letters_.erase(*axis, 1);
    sides_.erase(sides_.begin() + static_cast<std::ptrdiff_t>(*axis));
    return true;
  }

  std::vector<std::string> sides_;
  std::string letters_;
};

// Returns whether it is one that gives the slices' spacing or origin.
bool FollowShapedSlices(ShapedMember& member, const PageChange& change) {
  const std::optional<double> number = ParseNumber(member.value);
  const bool spacing = member.name == "spacing" || member.name == "PhysicalSizeZ";
  if (!number || change.depth.projected || (!spacing && member.name != "zorigin")) return false;
  const LinearMap& z = change.coordinates.z;
  const double now = spacing ? *number * z.scale : ToResult(z, *number);
  if (now != *number) member.value = std::format("{}", now);
  return true;
}

// Returns false where the member must go. These names have a meaning from OME and ImageJ.
bool FollowShapedMember(ShapedMember& member, const PageChange& change) {
  if (FollowShapedSlices(member, change)) return true;
  const std::optional<double> number = ParseNumber(member.value);
  const bool across = member.name == "PhysicalSizeX" || member.name == "xorigin";
  const bool down = member.name == "PhysicalSizeY" || member.name == "yorigin";
  if (!number || (!across && !down)) {
    // A list of spacings has one for each axis, where a lone one is that of the slices.
    const bool spacings = member.name == "spacing" && member.value.starts_with('[');
    return !IsStaleField(spacings ? "voxel size" : member.name, member.value, change);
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

bool FollowShapedJson(std::string& json, const ShapedAxes& axes, const PageChange& change,
                      Warnings& warnings) {
  std::vector<ShapedMember> members = ShapedMembers(json);
  if (ShapedValue(members, "shape").empty()) return false;
  std::vector<std::string> kept;
  for (ShapedMember& member : members) {
    if (member.name == "truncated") continue;  // A result has a directory for every page.
    if (member.name == "shape" && !axes.sides().empty()) member.value = '[' + axes.sides() + ']';
    if (member.name == "axes" && member.value.starts_with('"'))
      member.value = '"' + axes.letters() + '"';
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
  if (ShapedAxes axes(text); axes.Follow(change, planar)) {
    if (!text.starts_with('{')) {
      if (axes.sides() != ShapedAxes(text).sides()) text = "shape=(" + axes.sides() + ')';
      return;
    }
    if (FollowShapedJson(text, axes, change, warnings)) return;
  }
  text.clear();
  warnings.emplace_back(
      "the TIFF's description of its axes was dropped: it does not fit the result");
}

std::string ShapedOverview(std::string_view text, const Shape& page, const Shape& overview,
                           bool planar) {
  ShapedAxes axes(text);
  if (!axes.Follow({{page, overview}}, planar)) return "";
  return std::format(R"({{"shape": [{}]{}}})", axes.sides(),
                     axes.letters().empty() ? "" : R"(, "axes": ")" + axes.letters() + '"');
}

std::optional<ShapedStack> ShapedStackOf(const Directory& first, std::size_t most_pages) {
  const std::string text = TextIn(first, TIFFTAG_IMAGEDESCRIPTION);
  if (!IsShaped(text)) return std::nullopt;
  const auto side = [&](std::uint16_t code) {
    return static_cast<int>(std::clamp<std::size_t>(OffsetIn(first, code), 1, 1 << 30));
  };
  const ShapedAxes axes(text);
  const std::optional<std::size_t> before = axes.Before(
      {side(TIFFTAG_IMAGEWIDTH), side(TIFFTAG_IMAGELENGTH), side(TIFFTAG_SAMPLESPERPIXEL)},
      side(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE);
  if (!before) return std::nullopt;
  const double pages = axes.Pages(0, *before);
  if (std::isnan(pages) || pages < 1 || pages > static_cast<double>(most_pages))
    return std::nullopt;
  const auto along = [&](std::optional<std::size_t> axis) {
    if (!axis) return StackAxis{};
    return StackAxis{static_cast<std::size_t>(axes.Pages(*axis + 1, *before)),
                     static_cast<std::size_t>(axes.Pages(*axis, *axis + 1))};
  };
  ShapedStack stack{static_cast<std::size_t>(pages), along(axes.Named('c', *before)),
                    along(axes.Depth(*before))};
  // As in ImageJ's files, the resolution is in the unit of the spacing.
  const std::vector<ShapedMember> members = ShapedMembers(text);
  if (const auto spacing = ParseNumber(ShapedValue(members, "spacing"));
      spacing && !ShapedValue(members, "unit").empty()) {
    stack.voxel = {1 / NumberIn(first, TIFFTAG_XRESOLUTION, 1),
                   1 / NumberIn(first, TIFFTAG_YRESOLUTION, 1), *spacing};
  }
  return stack;
}

bool IsShapedPicture(std::string_view text, const Shape& page, bool planar) {
  const ShapedAxes axes(text);
  const std::optional<std::size_t> before = axes.Before(page, planar);
  return before && axes.Pages(0, *before) == 1;
}

bool IsOnlyShape(std::string_view text) {
  return !text.starts_with('{') || ShapedMembers(text).size() == 1;
}

}  // namespace sluice::codecs
