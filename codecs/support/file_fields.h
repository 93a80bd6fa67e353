#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "codecs/outline.h"
#include "codecs/support/numbers.h"

// What the formats' outlines share.
namespace sluice::codecs {

// Reads a file's fields, and throws std::out_of_range past its end.
struct FileFields {
  [[nodiscard]] std::string_view Text(std::uint64_t offset, std::uint64_t size) const {
    if (offset > file.size() || size > file.size() - offset) throw std::out_of_range("cut short");
    return file.substr(offset, size);
  }

  [[nodiscard]] std::uint64_t Number(std::uint64_t offset, std::size_t size) const {
    return AsNumber<std::uint64_t>(Text(offset, size),
                                   big_endian ? std::endian::big : std::endian::little);
  }

  std::string_view file;
  bool big_endian = false;
};

// In doubles, as a header may claim any size.
inline bool HoldsBytes(std::string_view file, std::size_t start, double bytes) {
  return bytes > 0 && static_cast<double>(start) + bytes <= static_cast<double>(file.size());
}

inline double SamplesOf(const Outline& outline) {
  return static_cast<double>(outline.width) * static_cast<double>(outline.height) *
         static_cast<double>(outline.channels);
}

// Where compressed data has no checksum, this is the only sign of bytes that never reached the
// disk.
inline bool EndsInZeros(std::string_view file) { return file.ends_with(std::string(512, '\0')); }

}  // namespace sluice::codecs
