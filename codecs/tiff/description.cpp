#include "codecs/tiff/description.h"

#include <algorithm>
#include <format>
#include <optional>
#include <vector>

#include "codecs/tiff/ome.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// ImageJ's description is lines of `KEY=VALUE`. Returns one, with the line break before it.
std::string_view ImageJLine(std::string_view text, std::string_view key) {
  const std::size_t start = text.find(std::format("\n{}=", key));
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find('\n', start + 1) - start);
}

std::optional<double> ImageJNumber(std::string_view text, std::string_view key) {
  const std::string_view line = ImageJLine(text, key);
  return ParseNumber(line.substr(line.find('=') + 1));
}

// Without a value, removes the line.
void SetImageJNumber(std::string& text, std::string_view key, std::optional<double> value) {
  const std::string line = value ? std::format("\n{}={}", key, *value) : "";
  if (const std::string_view old = ImageJLine(text, key); !old.empty()) {
    text.replace(old.data() - text.data(), old.size(), line);
  } else {
    text.insert(text.size() - (text.ends_with('\n') ? 1 : 0), line);
  }
}

// ImageJ's own channels are pages, and so stay. Bio-Formats also counts the samples of a pixel.
void SetImageJChannels(std::string& text, const PageChange& change) {
  const auto count = [&](std::string_view key) { return ImageJNumber(text, key).value_or(1); };
  const double pages =
      change.all_pages != nullptr ? static_cast<double>(change.all_pages->size()) : 1;
  if (count("channels") != change.from.channels || count("slices") * count("frames") != pages)
    return;
  SetImageJNumber(text, "channels", change.to.channels);
  if (count("images") > pages) SetImageJNumber(text, "images", pages * change.to.channels);
}

void UpdateImageJ(std::string& text, const PageChange& change) {
  // The display range.
  SetImageJNumber(text, "min", std::nullopt);
  SetImageJNumber(text, "max", std::nullopt);
  // The pixel at which calibrated coordinates are zero. Unsaid, it is the first.
  for (const auto& [key, map] :
       {std::pair("xorigin", change.coordinates.x), {"yorigin", change.coordinates.y}}) {
    const double origin = ImageJNumber(text, key).value_or(0);
    if (ToResult(map, origin) != origin) SetImageJNumber(text, key, ToResult(map, origin));
  }
  if (change.from.channels != change.to.channels) SetImageJChannels(text, change);
}

// The sides of one page, as they stand in tifffile's shape of the whole array.
std::vector<std::string> PageSides(const Shape& shape, bool planar) {
  std::vector sides{std::to_string(shape.height), std::to_string(shape.width)};
  if (shape.channels > 1)
    sides.insert(planar ? sides.begin() : sides.end(), std::to_string(shape.channels));
  return sides;
}

// tifffile's description is such as {"shape": [5, 480, 640, 3], "axes": "ZYXS"}.
bool UpdateShaped(std::string& json, const PageChange& change, bool planar) {
  const std::vector<std::string> before = PageSides(change.from, planar);
  const std::vector<std::string> after = PageSides(change.to, planar);
  if (before == after) return true;
  const std::size_t start = json.find('[') + 1;
  const std::size_t length = json.find(']') - start;
  std::vector<std::string> sides;
  for (const auto side : Split(std::string_view(json).substr(start, length), ','))
    sides.emplace_back(Trim(side));
  const std::size_t axes = sides.size();
  const auto page = std::ranges::find_end(sides, before);
  if (page.empty()) return false;
  const std::size_t first = page.begin() - sides.begin();
  sides.insert(sides.erase(page.begin(), page.end()), after.begin(), after.end());
  json.replace(start, length, Join(sides));

  constexpr std::string_view kAxesKey = R"("axes": ")";
  const std::size_t key = json.find(kAxesKey);
  if (key == std::string::npos || sides.size() == axes) return true;
  const std::size_t letters = key + kAxesKey.size();
  if (json.find('"', letters) != letters + axes) return false;
  json.replace(letters + first + (planar ? 0 : 2), sides.size() < axes ? 1 : 0,
               sides.size() < axes ? "" : "S");
  return true;
}

}  // namespace

bool IsImageJ(std::string_view text) { return text.starts_with("ImageJ="); }
bool IsOme(std::string_view text) { return Trim(text).ends_with("OME>"); }
bool IsShaped(std::string_view text) { return text.starts_with("{\"shape\": ["); }

bool DescribesSeveralPlanes(std::string_view text) {
  if (IsImageJ(text)) return ImageJNumber(text, "images") > 1;
  return IsShaped(text) && text.find("\"truncated\": true") != std::string_view::npos;
}

bool UpdateDescription(std::string& text, const PageChange& change, bool planar,
                       Warnings& warnings) {
  if (IsImageJ(text)) {
    UpdateImageJ(text, change);
    return true;
  }
  return IsOme(text) ? UpdateOme(text, change, warnings) : UpdateShaped(text, change, planar);
}

}  // namespace sluice::codecs
