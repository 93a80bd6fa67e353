#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace sluice {

// The colours that an ICC profile is for: 1 for grey, 3 for RGB, 4 for CMYK. Nothing where it is
// for another colour space, or is cut short.
inline std::optional<int> ProfileColours(std::span<const std::uint8_t> icc) {
  constexpr std::size_t kHeaderBytes = 132;  // With the count of tags.
  constexpr std::size_t kTagBytes = 12;
  if (icc.size() < kHeaderBytes) return std::nullopt;
  const auto word = [&](std::size_t at) {
    std::size_t value = 0;
    for (const std::uint8_t byte : icc.subspan(at, 4)) value = value << 8 | byte;
    return value;
  };
  if (word(0) > icc.size() || word(0) < kHeaderBytes + word(128) * kTagBytes) return std::nullopt;
  const std::string_view space(reinterpret_cast<const char*>(&icc[16]), 4);
  if (space == "GRAY") return 1;
  if (space == "RGB ") return 3;
  return space == "CMYK" ? std::optional(4) : std::nullopt;
}

}  // namespace sluice
