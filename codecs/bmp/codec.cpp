// Windows bitmaps. OpenCV codes the pixels, once the header shows that it would read them rightly.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <format>

#include "codecs/codec_table.h"
#include "codecs/support/file_view.h"
#include "codecs/support/opencv.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

// The header grew with each version, and its size tells which one a file has.
constexpr std::size_t kHeaderStart = 14;
constexpr std::size_t kOs2HeaderBytes = 12;
constexpr std::size_t kPlainHeaderBytes = 40;
constexpr std::size_t kAlphaHeaderBytes = 56;
constexpr std::size_t kProfileHeaderBytes = 124;

constexpr std::size_t kDensityPlace = 38;

constexpr std::uint32_t kUncompressed = 0;
constexpr std::uint32_t kRunLength8 = 1;
constexpr std::uint32_t kRunLength4 = 2;
constexpr std::uint32_t kBitFields = 3;

struct Header {
  std::size_t size = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::uint32_t bits = 0;
  std::uint32_t compression = kUncompressed;
  std::uint32_t compressed_bytes = 0;
  std::uint32_t colours = 0;  // Zero: as many as `bits` can number.
};

Header ReadHeader(const FileView& file) {
  const std::size_t size = file.LittleEndian(kHeaderStart, 4);
  if (size == kOs2HeaderBytes) {
    return {size, file.LittleEndian(18, 2), file.LittleEndian(20, 2), file.LittleEndian(24, 2)};
  }
  if (size < kPlainHeaderBytes) {
    throw Unsupported(formats::kBmp, std::format("a header of {} bytes", size));
  }
  const auto signed_at = [&](std::size_t offset) -> std::int64_t {
    return static_cast<std::int32_t>(file.LittleEndian(offset, 4));
  };
  return {.size = size,
          .width = signed_at(18),
          .height = std::abs(signed_at(22)),  // Negative where the top row comes first.
          .bits = file.LittleEndian(28, 2),
          .compression = file.LittleEndian(30, 4),
          .compressed_bytes = file.LittleEndian(34, 4),
          .colours = file.LittleEndian(46, 4)};
}

int PaletteChannels(const FileView& file, const Header& header) {
  if (header.colours > 256) throw Corrupt(formats::kBmp, "its palette has over 256 colours");
  const std::size_t colours = header.colours == 0 ? 1U << header.bits : header.colours;
  const std::size_t entry_bytes = header.size == kOs2HeaderBytes ? 3 : 4;
  for (std::size_t i = 0; i < colours; ++i) {
    const std::string_view entry = file.Bytes(kHeaderStart + header.size + i * entry_bytes, 3);
    if (entry[0] != entry[1] || entry[1] != entry[2]) return 3;
  }
  return 1;
}

int BitFieldChannels(const FileView& file, const Header& header) {
  constexpr std::array<std::uint32_t, 4> kUsualMasks{0xFF0000, 0xFF00, 0xFF, 0xFF000000};
  const bool full_header = header.size >= kAlphaHeaderBytes;
  const int channels = full_header && file.LittleEndian(66, 4) != 0 ? 4 : 3;
  for (int c = 0; c < channels; ++c) {
    const std::uint32_t mask = file.LittleEndian(54 + 4 * c, 4);
    // OpenCV reads the masks only from a full header.
    if (full_header ? std::ranges::count(kUsualMasks, mask) == 0 : mask != kUsualMasks.at(c)) {
      throw Unsupported(formats::kBmp, "unusual bit fields");
    }
  }
  return channels;
}

std::vector<std::uint32_t> MasksOf16Bits(const FileView& file, const Header& header) {
  if (header.compression == kUncompressed) return {0x7C00, 0x3E0, 0x1F};
  std::vector<std::uint32_t> masks(
      header.size >= kAlphaHeaderBytes && file.LittleEndian(66, 4) != 0 ? 4 : 3);
  for (std::size_t c = 0; c < masks.size(); ++c) {
    masks[c] = file.LittleEndian(54 + 4 * c, 4);
    if (masks[c] == 0 || masks[c] > 0xFFFF) throw Unsupported(formats::kBmp, "unusual bit fields");
  }
  return masks;
}

std::size_t StoredRowBytes(const Header& header) {
  return (header.width * header.bits + 31) / 32 * 4;
}

// Not by OpenCV, which widens five bits by a shift and so leaves white at 248.
void Decode16Bits(const FileView& file, const Header& header, ImageView pixels) {
  const std::vector<std::uint32_t> masks = MasksOf16Bits(file, header);
  const bool top_first = file.LittleEndian(22, 4) >> 31 != 0;
  std::byte* out = pixels.data;
  for (std::int64_t y = 0; y < header.height; ++y) {
    const std::size_t row =
        file.LittleEndian(10, 4) + (top_first ? y : header.height - 1 - y) * StoredRowBytes(header);
    for (std::int64_t x = 0; x < header.width; ++x) {
      const std::uint32_t pixel = file.LittleEndian(row + 2 * x, 2);
      for (const std::uint32_t mask : masks)
        *out++ = static_cast<std::byte>((pixel & mask) * 255 / mask);
    }
  }
}

int Channels(const FileView& file, const Header& header) {
  const auto is = [&](std::uint32_t bits, std::uint32_t compression = kUncompressed) {
    return header.bits == bits && header.compression == compression;
  };
  if (is(1) || is(4) || is(8) || is(4, kRunLength4) || is(8, kRunLength8)) {
    return PaletteChannels(file, header);
  }
  if (is(24) || is(32)) return 3;
  if (is(16) || is(16, kBitFields)) return static_cast<int>(MasksOf16Bits(file, header).size());
  if (is(32, kBitFields)) return BitFieldChannels(file, header);
  if (header.compression == kUncompressed || header.compression == kBitFields) {
    throw Unsupported(formats::kBmp, std::format("{} bits a pixel", header.bits));
  }
  throw Unsupported(formats::kBmp, std::format("compression method {}", header.compression));
}

std::string_view Profile(const FileView& file) {
  if (ReadHeader(file).size < kProfileHeaderBytes || file.Bytes(70, 4) != "DEBM") return {};
  return file.Bytes(kHeaderStart + file.LittleEndian(126, 4), file.LittleEndian(130, 4));
}

FileInfo ProbeBmp(std::span<const std::byte> file, const ProbeOptions& /*options*/) {
  const FileView view(file, formats::kBmp);
  const Header header = ReadHeader(view);
  const Shape shape = CheckedShape(formats::kBmp, header.width, header.height,
                                   Channels(view, header), SampleType::kU8);
  CheckOpenCvLimits(formats::kBmp, shape, file.size());
  const bool run_length = header.compression == kRunLength4 || header.compression == kRunLength8;
  view.Require(view.LittleEndian(10, 4),
               run_length ? header.compressed_bytes : StoredRowBytes(header) * header.height);
  return OnePage(shape);
}

Decoded DecodeBmp(std::span<const std::byte> file, ImageView pixels,
                  const Cancelled& /*cancelled*/) {
  CheckBuffer(pixels, ProbeBmp(file, {}).pages.front().shape);
  const FileView view(file, formats::kBmp);
  const Header header = ReadHeader(view);
  if (header.bits == 16) {
    Decode16Bits(view, header, pixels);
  } else {
    DecodeWithOpenCv(file, formats::kBmp, pixels);
  }
  Metadata metadata{.icc = AsBytes(Profile(view)), .lossless = true};
  if (header.size != kOs2HeaderBytes) {
    metadata.resolution = Resolution::PerMetre(view.LittleEndian(kDensityPlace, 4),
                                               view.LittleEndian(kDensityPlace + 4, 4));
  }
  return {std::move(metadata)};
}

Encoded EncodeBmp(std::span<const Page> pages, const EncodeOptions& /*options*/,
                  const Cancelled& /*cancelled*/) {
  const Page& page = pages.front();
  std::vector<std::uint8_t> file = EncodeWithOpenCv(page, formats::kBmp);
  if (const auto& resolution = page.metadata.resolution; resolution && resolution->absolute) {
    const std::array density{Resolution::InMetres(resolution->x),
                             Resolution::InMetres(resolution->y)};
    std::memcpy(&file[kDensityPlace], density.data(), sizeof density);
  }
  // Grey with alpha has become RGBA.
  const Shape stored = ProbeBmp(std::as_bytes(std::span(file)), {}).pages.front().shape;
  return {std::move(file), stored};
}

}  // namespace

const FormatReader kBmpReader{ProbeBmp, DecodeOnlyPage<DecodeBmp>};
const FormatWriter kBmpWriter{EncodeBmp};

}  // namespace sluice::codecs
