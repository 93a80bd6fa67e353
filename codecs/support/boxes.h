#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "codecs/support/numbers.h"

// The boxes of which AVIF, JPEG XL and JPEG 2000 files are made: a length, a type and a content.
namespace sluice::codecs {

struct Box {
  std::string_view type;
  std::string_view content;
};

// Takes the first box off `bytes`. Where no whole one is left, gives nothing and takes nothing.
inline std::optional<Box> TakeBox(std::string_view& bytes) {
  if (bytes.size() < 8) return std::nullopt;
  auto length = AsNumber<std::uint64_t>(bytes.substr(0, 4), std::endian::big);
  const std::size_t header = length == 1 ? 16 : 8;
  if (length == 0) length = bytes.size();  // The last box may run to the end.
  if (header == 16) length = AsNumber<std::uint64_t>(bytes.substr(8, 8), std::endian::big);
  if (length < header || length > bytes.size()) return std::nullopt;
  const Box box{bytes.substr(4, 4), bytes.substr(header, length - header)};
  bytes.remove_prefix(length);
  return box;
}

// The content of the first box of this type. Empty where there is none.
inline std::string_view FindBox(std::string_view boxes, std::string_view type) {
  while (const std::optional<Box> box = TakeBox(boxes)) {
    if (box->type == type) return box->content;
  }
  return {};
}

inline std::string BoxHeader(std::string_view type, std::uint64_t content_bytes) {
  if (content_bytes + 8 <= std::numeric_limits<std::uint32_t>::max()) {
    return NumberBytes(content_bytes + 8, 4, std::endian::big).append(type);
  }
  return NumberBytes(1, 4, std::endian::big).append(type) +
         NumberBytes(content_bytes + 16, 8, std::endian::big);
}

inline std::string MakeBox(std::string_view type, std::string_view content) {
  return BoxHeader(type, content.size()).append(content);
}

}  // namespace sluice::codecs
