#include <algorithm>
#include <initializer_list>
#include <string>

#include "codecs/bmp/header.h"
#include "codecs/codec_table.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

std::string BmpWords(std::initializer_list<std::uint64_t> numbers) {
  std::string words;
  for (const std::uint64_t number : numbers) words += NumberBytes(number, 4, std::endian::little);
  return words;
}

// Without a palette it has the 256 greys. Indices past a palette's end are black.
std::string BmpColourTable(const std::vector<PaletteEntry>& palette) {
  std::string table;
  for (std::uint32_t i = 0; i < 256; ++i) {
    const PaletteEntry entry = i < palette.size() ? palette[i] : PaletteEntry{};
    const std::uint32_t colour = (entry.red >> 8) << 16 | (entry.green >> 8) << 8 | entry.blue >> 8;
    table += BmpWords({palette.empty() ? i * 0x010101 : colour});
  }
  return table;
}

// Alpha takes version 5 of the header, which has masks.
std::string BmpStart(const Shape& shape, const Metadata& metadata, std::size_t pixel_bytes) {
  constexpr std::uint64_t kBitFields = 3;
  const bool alpha = shape.channels == 4;
  const std::size_t header_bytes = alpha ? 124 : 40;
  const auto density = [&](double Resolution::* axis) -> std::uint64_t {
    const bool known = metadata.resolution && metadata.resolution->absolute;
    return known ? Resolution::InMetres(*metadata.resolution.*axis) : 0;
  };
  const auto wide = [](int number) { return static_cast<std::uint64_t>(number); };
  std::string header =
      BmpWords({header_bytes, wide(shape.width), wide(shape.height),
                wide(8 * shape.channels) << 16 | 1, alpha ? kBitFields : 0, pixel_bytes,
                density(&Resolution::x), density(&Resolution::y), 0, 0});
  if (alpha) header += BmpWords({0xFF0000, 0xFF00, 0xFF, 0xFF000000}) + "BGRs";
  header.resize(header_bytes);
  if (shape.channels == 1) header += BmpColourTable(metadata.palette);
  const std::size_t start = kBmpHeaderStart + header.size();
  return "BM" + BmpWords({start + pixel_bytes, 0, start}) + header;
}

Encoded EncodeBmp(std::span<const Page> pages, const EncodeOptions& /*options*/,
                  const Control& control) {
  const Page& page = pages.front();
  std::vector<std::byte> widened;
  const ImageView pixels =
      page.pixels.shape.channels == 2 ? WidenToRgb(page.pixels, widened) : page.pixels;
  const Shape& shape = pixels.shape;
  const std::size_t row_bytes = shape.row_bytes();
  const std::size_t stride = (row_bytes + 3) / 4 * 4;
  Encoded encoded{AsBytes(BmpStart(shape, page.metadata, stride * shape.height)), shape};
  const std::size_t start = encoded.bytes.size();
  encoded.bytes.resize(start + stride * shape.height);
  for (int y = 0; y < shape.height; ++y) {
    ThrowIfCancelled(control);
    std::uint8_t* row = &encoded.bytes[start + (shape.height - 1 - y) * stride];
    std::ranges::copy(AsText(std::span(pixels.data + y * row_bytes, row_bytes)), row);
    if (shape.channels == 1) continue;
    for (std::size_t x = 0; x < row_bytes; x += shape.channels) std::swap(row[x], row[x + 2]);
  }
  const std::vector<PaletteEntry>& palette = page.metadata.palette;
  if (std::ranges::any_of(palette, [](const PaletteEntry& entry) { return entry.alpha < 65535; })) {
    encoded.warnings.push_back(NotWritten("palette's transparency", formats::kBmp));
  }
  return encoded;
}

}  // namespace

const FormatWriter kBmpWriter{EncodeBmp};

}  // namespace sluice::codecs
