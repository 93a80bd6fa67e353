#include "codecs/tiff/description.h"

#include <algorithm>
#include <array>
#include <format>
#include <optional>

#include "codecs/metadata/markup.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// ImageJ's description has a line `KEY=VALUE` for each. This one begins with its line break.
std::string_view ImageJLine(std::string_view text, std::string_view key) {
  const std::size_t start = text.find(std::format("\n{}=", key));
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find('\n', start + 1) - start);
}

std::optional<double> ImageJNumber(std::string_view text, std::string_view key) {
  const std::string_view line = ImageJLine(text, key);
  return ParseNumber(line.substr(line.find('=') + 1));
}

void RefreshImageJ(std::string& text, const Resizing& resizing) {
  const auto replace = [&](std::string_view key, const std::string& line) {
    const std::string_view old = ImageJLine(text, key);
    if (!old.empty()) text.replace(old.data() - text.data(), old.size(), line);
  };
  replace("min", "");
  replace("max", "");
  if (!resizing.changes()) return;
  for (const auto& [key, step] : {std::pair("xorigin", resizing.x()), {"yorigin", resizing.y()}}) {
    const std::optional<double> pixels = ImageJNumber(text, key);
    if (pixels) replace(key, std::format("\n{}={}", key, *pixels / step));
  }
}

void RefreshOme(std::string& xml, const Resizing& resizing, Warnings& warnings) {
  const auto scale = [&](std::string_view name, double factor, bool whole) {
    EditValues(xml, name, [&](std::string_view old) {
      const double value = ParseNumber(old).value_or(0) * factor;
      return whole ? std::format("{:.0f}", value) : std::format("{}", value);
    });
  };
  if (resizing.changes()) {
    scale("SizeX", 1 / resizing.x(), true);
    scale("SizeY", 1 / resizing.y(), true);
    scale("PhysicalSizeX", resizing.x(), false);
    scale("PhysicalSizeY", resizing.y(), false);
    if (xml.find("ROI>") != std::string::npos) {
      warnings.emplace_back("the OME description's ROIs still count the pixels of the old size");
    }
  }
  static constexpr std::array<std::string_view, 9> kTypes{
      "uint8", "uint16", "int16", "float", "int8", "int32", "uint32", "double", "bit"};
  const std::string_view type = kTypes.at(static_cast<int>(resizing.to.type) - 1);
  bool retyped = false;
  EditValues(xml, "Type", [&](std::string_view old) {
    const bool of_samples = std::ranges::count(kTypes, old) > 0;
    retyped |= of_samples && old != type;
    return std::string(of_samples ? type : old);
  });
  if (retyped) EraseBetween(xml, " SignificantBits=\"", "\"");
}

void RefreshShaped(std::string& json, const Resizing& resizing) {
  const auto sides = [](const Shape& shape) {
    return std::format("{}, {}", shape.height, shape.width);
  };
  const std::size_t found = json.rfind(sides(resizing.from), json.find(']'));
  if (found == std::string::npos) return;
  json.replace(found, sides(resizing.from).size(), sides(resizing.to));
}

}  // namespace

bool IsImageJ(std::string_view text) { return text.starts_with("ImageJ="); }
bool IsOme(std::string_view text) { return Trim(text).ends_with("OME>"); }
bool IsShaped(std::string_view text) { return text.starts_with("{\"shape\": ["); }

bool DescribesSeveralPlanes(std::string_view text) {
  if (IsImageJ(text)) return ImageJNumber(text, "images") > 1;
  return IsShaped(text) && text.find("\"truncated\": true") != std::string_view::npos;
}

void RefreshDescription(std::string& text, const Resizing& resizing, Warnings& warnings) {
  if (IsImageJ(text)) return RefreshImageJ(text, resizing);
  if (IsOme(text)) return RefreshOme(text, resizing, warnings);
  RefreshShaped(text, resizing);
}

}  // namespace sluice::codecs
