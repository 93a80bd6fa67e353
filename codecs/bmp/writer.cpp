// OpenCV writes the pixels of a BMP, and this fills in what it leaves at its default.

#include <algorithm>
#include <array>
#include <cstring>

#include "codecs/bmp/header.h"
#include "codecs/codec_table.h"
#include "codecs/support/opencv.h"

namespace sluice::codecs {
namespace {

// Replaces the 256 greys of a file of one channel. Indices past the palette's end are black.
void WriteBmpPalette(std::vector<PaletteEntry> palette, std::vector<std::uint8_t>& file) {
  const FileView view(std::as_bytes(std::span(file)), formats::kBmp);
  std::size_t at = kBmpHeaderStart + view.LittleEndian(kBmpHeaderStart, 4);
  palette.resize(256);
  for (const PaletteEntry& entry : palette) {
    for (const int part : {entry.blue, entry.green, entry.red}) file.at(at++) = part >> 8;
    ++at;
  }
}

Encoded EncodeBmp(std::span<const Page> pages, const EncodeOptions& /*options*/,
                  const Control& /*control*/) {
  const Page& page = pages.front();
  Encoded encoded{EncodeWithOpenCv(page, formats::kBmp), page.pixels.shape};
  if (encoded.shape.channels == 2) encoded.shape.channels = 4;
  if (const auto& resolution = page.metadata.resolution; resolution && resolution->absolute) {
    const std::array density{Resolution::InMetres(resolution->x),
                             Resolution::InMetres(resolution->y)};
    std::memcpy(&encoded.bytes[kBmpDensityPlace], density.data(), sizeof density);
  }
  const std::vector<PaletteEntry>& palette = page.metadata.palette;
  if (!palette.empty()) WriteBmpPalette(palette, encoded.bytes);
  if (std::ranges::any_of(palette, [](const PaletteEntry& entry) { return entry.alpha < 65535; })) {
    encoded.warnings.push_back(NotWritten("palette's transparency", formats::kBmp));
  }
  return encoded;
}

}  // namespace

const FormatWriter kBmpWriter{EncodeBmp};

}  // namespace sluice::codecs
