#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// Whole numbers as files store them.
namespace sluice::codecs {

// The unsigned number in at most as many bytes as a `Number` has.
template <class Number = std::uint32_t>
Number AsNumber(std::string_view bytes, std::endian order) {
  Number number = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const char byte = bytes[order == std::endian::big ? i : bytes.size() - 1 - i];
    number = number << 8 | static_cast<std::uint8_t>(byte);
  }
  return number;
}

// The low `count` bytes of `number`, of which there are at most eight.
inline std::string NumberBytes(std::uint64_t number, std::size_t count, std::endian order) {
  std::string bytes(count, '\0');
  for (std::size_t i = 0; i < count; ++i) {
    bytes[order == std::endian::big ? count - 1 - i : i] = static_cast<char>(number >> 8 * i);
  }
  return bytes;
}

}  // namespace sluice::codecs
