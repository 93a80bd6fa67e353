#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "codecs/metadata/metadata.h"
#include "codecs/support/file_view.h"

namespace sluice::codecs {

constexpr std::size_t kBmpHeaderStart = 14;
constexpr std::size_t kBmpDensityPlace = 38;

// How a BMP stores its pixels, whichever version of the header it has.
struct BmpHeader {
  std::int64_t width = 0;
  std::int64_t height = 0;
  bool top_first = false;
  int bits = 0;  // Of a pixel.
  bool run_lengths = false;
  std::vector<PaletteEntry> palette;  // For up to 8 bits.
  std::vector<std::uint32_t> masks;   // For more: of red, green, blue and perhaps alpha.
  std::size_t pixels_start = 0;

  // With the padding that follows each.
  [[nodiscard]] std::size_t row_bytes() const { return (width * bits + 31) / 32 * 4; }
};

// Writers often get the sizes of the file and of its pixel data wrong, so this ignores them.
BmpHeader ReadBmpHeader(const FileView& file);

// The resolution and the colour profile.
Decoded ReadBmpMetadata(const FileView& file);

}  // namespace sluice::codecs
