#include "codecs/bmp/header.h"

#include <algorithm>
#include <cstdlib>
#include <format>

#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

// The header grew with each version, and its size tells which one a file has. OS/2's second version
// may end after any field, and lacks the masks.
constexpr std::size_t kCoreHeaderBytes = 12;
constexpr std::size_t kShortestOs2HeaderBytes = 16;
constexpr std::size_t kPlainHeaderBytes = 40;
constexpr std::size_t kAlphaHeaderBytes = 56;
constexpr std::size_t kOs2HeaderBytes = 64;

constexpr std::size_t kMasksPlace = 54;

enum BmpCompression : std::uint32_t {
  kUncompressed,
  kRunLength8,
  kRunLength4,
  kBitFields,
  kEmbeddedJpeg,
  kEmbeddedPng,
  kAlphaBitFields,
};

std::size_t BmpHeaderBytes(const FileView& file) { return file.LittleEndian(kBmpHeaderStart, 4); }

// Zero where the header ends before it.
std::uint32_t BmpField(const FileView& file, std::size_t place) {
  return place + 4 <= kBmpHeaderStart + BmpHeaderBytes(file) ? file.LittleEndian(place, 4) : 0;
}

void CheckBmpCoding(int bits, std::uint32_t compression) {
  const auto refuse = [](std::string_view what) { throw Unsupported(formats::kBmp, what); };
  // OS/2 gives these two numbers another meaning.
  if (compression == kBitFields && bits == 1) refuse("Huffman codes");
  if (compression == kEmbeddedJpeg && bits == 24) refuse("24-bit run lengths or an embedded JPEG");
  if (compression == kEmbeddedJpeg) refuse("an embedded JPEG");
  if (compression == kEmbeddedPng) refuse("an embedded PNG");
  const bool indexed = bits == 1 || bits == 2 || bits == 4 || bits == 8;
  if (!indexed && bits != 16 && bits != 24 && bits != 32) {
    refuse(std::format("{} bits a pixel", bits));
  }
  const bool known = compression == kUncompressed || (compression == kRunLength8 && bits == 8) ||
                     (compression == kRunLength4 && bits == 4) ||
                     ((compression == kBitFields || compression == kAlphaBitFields) && !indexed);
  if (!known) refuse(std::format("compression method {} for {} bits", compression, bits));
}

// These two return where their table ends.
std::size_t ReadBmpPalette(const FileView& file, BmpHeader& header) {
  const std::size_t start = kBmpHeaderStart + BmpHeaderBytes(file);
  const std::size_t entry_bytes = BmpHeaderBytes(file) == kCoreHeaderBytes ? 3 : 4;
  const std::size_t most = std::size_t{1} << header.bits;
  std::size_t count = BmpField(file, 46);
  if (count == 0) count = most;
  if (header.pixels_start > start) {
    count = std::min(count, (header.pixels_start - start) / entry_bytes);
  }
  if (count == 0) throw Corrupt(formats::kBmp, "it has no palette");
  for (std::size_t i = 0; i < std::min(count, most); ++i) {
    const auto part = [&](int at) -> std::uint16_t {
      return 257 * file.LittleEndian(start + i * entry_bytes + at, 1);
    };
    header.palette.push_back({part(2), part(1), part(0)});
  }
  return start + count * entry_bytes;
}

std::size_t ReadBmpMasks(const FileView& file, std::uint32_t compression, BmpHeader& header) {
  const std::size_t size = BmpHeaderBytes(file);
  header.masks = {0xFF0000, 0xFF00, 0xFF};
  if (header.bits == 16) header.masks = {0x7C00, 0x3E0, 0x1F};
  if (compression == kUncompressed) return kBmpHeaderStart + size;

  // A header that has no room for the masks is followed by them.
  std::vector<std::uint32_t> masks(size >= kAlphaHeaderBytes || compression == kAlphaBitFields ? 4
                                                                                               : 3);
  for (std::size_t c = 0; c < masks.size(); ++c) {
    masks[c] = file.LittleEndian(kMasksPlace + 4 * c, 4) & (~0U >> (32 - header.bits));
  }
  const std::size_t end = std::max(kBmpHeaderStart + size, kMasksPlace + 4 * masks.size());
  if (masks.size() == 4 && masks[3] == 0) masks.pop_back();
  if (std::ranges::max(masks) != 0) {
    header.masks = masks;
  } else if (header.bits == 32) {
    header.masks.push_back(0xFF000000);  // As Pillow takes masks that are all empty.
  }
  return end;
}

}  // namespace

BmpHeader ReadBmpHeader(const FileView& file) {
  const std::size_t size = BmpHeaderBytes(file);
  BmpHeader header{.pixels_start = file.LittleEndian(10, 4)};
  if (size == kCoreHeaderBytes) {
    header.width = file.LittleEndian(18, 2);
    header.height = file.LittleEndian(20, 2);
    header.bits = static_cast<int>(file.LittleEndian(24, 2));
  } else if (size >= kShortestOs2HeaderBytes) {
    const std::int64_t height = static_cast<std::int32_t>(file.LittleEndian(22, 4));
    header.width = static_cast<std::int32_t>(file.LittleEndian(18, 4));
    header.height = std::abs(height);
    header.top_first = height < 0;
    header.bits = static_cast<int>(file.LittleEndian(28, 2));
  } else {
    throw Unsupported(formats::kBmp, std::format("a header of {} bytes", size));
  }
  const std::uint32_t compression = BmpField(file, 30);
  CheckBmpCoding(header.bits, compression);
  header.run_lengths = compression == kRunLength8 || compression == kRunLength4;
  const std::size_t tables_end =
      header.bits <= 8 ? ReadBmpPalette(file, header) : ReadBmpMasks(file, compression, header);
  // Some writers leave the offset of the pixels at zero, or forget the table before them.
  header.pixels_start = std::max(header.pixels_start, tables_end);
  return header;
}

Decoded ReadBmpMetadata(const FileView& file) {
  Decoded decoded{.metadata = {.lossless = true}};
  const std::size_t size = BmpHeaderBytes(file);
  if (size < kPlainHeaderBytes) return decoded;
  const auto number = [&](std::size_t place) {
    return static_cast<std::int32_t>(BmpField(file, place));
  };
  decoded.metadata.resolution =
      Resolution::PerMetre(number(kBmpDensityPlace), number(kBmpDensityPlace + 4));
  if (size <= kOs2HeaderBytes) return decoded;

  const std::string_view colour_space = file.Bytes(70, 4);
  const std::size_t profile = kBmpHeaderStart + BmpField(file, 126);
  const std::size_t profile_bytes = BmpField(file, 130);
  if (colour_space == "DEBM" && file.HasAt(profile + profile_bytes, "")) {
    decoded.metadata.icc = AsBytes(file.Bytes(profile, profile_bytes));
  } else if (colour_space == "DEBM" || colour_space == "KNIL") {
    decoded.warnings.emplace_back("the ICC profile was dropped: it lies outside the BMP file");
  }
  return decoded;
}

}  // namespace sluice::codecs
