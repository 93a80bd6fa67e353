#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "codecs/tiff/layout.h"

namespace sluice::codecs {

// Turns rows of a TIFF's samples, of any number of bits, into the page's type with the same
// numbers.
class TiffSampleConverter {
 public:
  // Where the conversion rounds, it keeps the samples that are `nodata` apart from the others.
  TiffSampleConverter(const TiffLayout& layout, std::optional<double> nodata);

  // Whether the samples are already as they should be.
  [[nodiscard]] bool only_copies() const;
  // Converts `count` adjacent samples, and writes them `stride` bytes apart.
  void Convert(const std::byte* in, std::size_t count, std::byte* out, std::size_t stride);

 private:
  const std::byte* Unpack(const std::byte* in, std::size_t count);
  void SeparateFromNodata(const std::byte* in, std::size_t count, std::byte* out,
                          std::size_t stride) const;

  int bits_;
  StoredSample sample_;
  std::optional<double> nodata_;
  std::vector<std::byte> unpacked_;
};

}  // namespace sluice::codecs
