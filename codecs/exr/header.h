#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/support/numbers.h"

// The header of each part of an OpenEXR file is a list of attributes. They are read here as bytes,
// since the library cannot write one of a standard type without knowing that type.
namespace sluice::codecs {

constexpr std::uint32_t kExrLongNames = 0x400;
constexpr std::uint32_t kExrDeep = 0x800;
constexpr std::uint32_t kExrMultipart = 0x1000;

struct ExrAttribute {
  std::string type;
  std::string value;

  // Zero past the value's end.
  [[nodiscard]] std::uint32_t Word(std::size_t index) const {
    return AsNumber(std::string_view(value).substr(std::min(4 * index, value.size()), 4),
                    std::endian::little);
  }
};

using ExrHeader = std::map<std::string, ExrAttribute, std::less<>>;

inline const ExrAttribute& ExrAttributeIn(const ExrHeader& header, std::string_view name) {
  static const ExrAttribute none;
  const auto found = header.find(name);
  return found == header.end() ? none : found->second;
}

// Takes text that ends in a zero byte off `rest`.
inline std::optional<std::string_view> TakeExrName(std::string_view& rest) {
  const std::size_t end = rest.find('\0');
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view name = rest.substr(0, end);
  rest.remove_prefix(end + 1);
  return name;
}

// Nothing where it is cut short, or is far longer than any real one. An empty header ends the
// list in a file of several parts.
inline std::optional<ExrHeader> TakeExrHeader(std::string_view& rest) {
  constexpr std::size_t kMostAttributes = 20'000;
  ExrHeader header;
  while (const auto name = TakeExrName(rest)) {
    if (name->empty()) return header;
    const auto type = TakeExrName(rest);
    const std::size_t size = AsNumber(rest.substr(0, 4), std::endian::little);
    if (!type || size + 4 > rest.size() || header.size() == kMostAttributes) break;
    header.emplace(*name, ExrAttribute{std::string(*type), std::string(rest.substr(4, size))});
    rest.remove_prefix(4 + size);
  }
  return std::nullopt;
}

// A rectangle of pixels, in the coordinates that a file's parts share.
struct ExrWindow {
  static ExrWindow Of(const ExrAttribute& box) {
    const auto at = [&](std::size_t i) -> std::int64_t {
      return static_cast<std::int32_t>(box.Word(i));
    };
    return {at(0), at(1), at(2) - at(0) + 1, at(3) - at(1) + 1};
  }

  [[nodiscard]] ExrAttribute AsAttribute() const {
    ExrAttribute box{"box2i"};
    for (const std::int64_t edge : {x, y, x + width - 1, y + height - 1}) {
      box.value += NumberBytes(edge, 4, std::endian::little);
    }
    return box;
  }

  bool operator==(const ExrWindow&) const = default;

  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
};

}  // namespace sluice::codecs
