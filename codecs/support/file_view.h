#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "codecs/support/numbers.h"
#include "codecs/support/refusals.h"

namespace sluice::codecs {

inline std::string_view AsText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline std::string_view AsText(std::span<const std::uint8_t> bytes) {
  return AsText(std::as_bytes(bytes));
}

inline std::vector<std::uint8_t> AsBytes(std::string_view text) {
  return {text.begin(), text.end()};
}

// Borrows a file's bytes. A read past their end throws that the file is cut short.
class FileView {
 public:
  FileView(std::string_view file, const FormatInfo& format) : bytes_(file), format_(format) {}
  FileView(std::span<const std::byte> file, const FormatInfo& format)
      : FileView(AsText(file), format) {}

  void Require(std::size_t offset, std::size_t count) const {
    if (offset > bytes_.size() || count > bytes_.size() - offset) throw CutShort(format_);
  }

  [[nodiscard]] std::string_view Bytes(std::size_t offset, std::size_t count) const {
    Require(offset, count);
    return bytes_.substr(offset, count);
  }

  [[nodiscard]] bool HasAt(std::size_t offset, std::string_view text) const {
    return offset <= bytes_.size() && bytes_.substr(offset).starts_with(text);
  }

  [[nodiscard]] std::uint32_t LittleEndian(std::size_t offset, std::size_t count) const {
    return AsNumber(Bytes(offset, count), std::endian::little);
  }

  [[nodiscard]] std::uint32_t BigEndian(std::size_t offset, std::size_t count) const {
    return AsNumber(Bytes(offset, count), std::endian::big);
  }

 private:
  std::string_view bytes_;
  const FormatInfo& format_;
};

}  // namespace sluice::codecs
