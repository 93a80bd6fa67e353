#include <zlib.h>

#include <algorithm>

#include "codecs/device_jpeg.h"
#include "codecs/file_view.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

using File = std::span<const std::byte>;

// Larger pictures are only probed, as by a server that has no room for them.
constexpr std::size_t kMostPixelBytes = 1 << 18;

bool AcceptsFile(const std::function<void()>& action) {
  return Accepts(
      {Reason::kNotAnImage, Reason::kCorruptFile, Reason::kUnsupportedFile, Reason::kTooLarge},
      action);
}

// Without this, nearly every change to a PNG would end at its chunk's checksum.
void MendPngChecksums(std::span<char> file) {
  const std::string_view text(file.data(), file.size());
  if (!text.starts_with("\x89PNG")) return;
  for (std::size_t at = 8; at + 12 <= file.size();) {
    const std::size_t length = codecs::AsNumber(text.substr(at, 4), std::endian::big);
    if (at + 12 + length > file.size()) return;
    const uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(&file[at + 4]), 4 + length);
    at += 8 + length;
    for (const int shift : {24, 16, 8, 0}) file[at++] = static_cast<char>(sum >> shift);
  }
}

struct Picture {
  std::vector<std::byte> pixels;
  codecs::Decoded decoded;
};

Picture DecodeOver(std::byte background, File file, const codecs::FileInfo& info) {
  Picture picture{std::vector(info.shape.bytes(), background)};
  picture.decoded = codecs::Decode(file, info, {picture.pixels.data(), info.shape});
  return picture;
}

// Whatever became of its metadata, a picture can be written, and the result read.
void CheckWritable(Picture picture, const Shape& shape, Format format) {
  if (!Accepts({Reason::kFormatCannotHold}, [&] {
        codecs::StoredType(format, shape, shape.type, picture.decoded.metadata.bands);
      })) {
    return;
  }
  const codecs::Encoded encoded =
      codecs::Encode({picture.pixels.data(), shape}, picture.decoded.metadata, {format});
  const File file = std::as_bytes(std::span(encoded.bytes));
  const codecs::FileInfo info = codecs::Probe(file);
  Require(info.format == format && info.shape.pixels() == shape.pixels());
  DecodeOver({}, file, info);
}

void CheckStack(File file, const codecs::FileInfo& info) {
  std::vector<codecs::Page> pages{{{.shape = info.shape}}};
  for (const codecs::PageInfo& page : info.further_pages) pages.push_back({{.shape = page.shape}});
  std::vector<std::vector<std::byte>> memory;
  for (codecs::Page& page : pages) {
    if (page.pixels.shape.bytes() > kMostPixelBytes / pages.size()) return;
    page.pixels.data = memory.emplace_back(page.pixels.shape.bytes()).data();
  }
  codecs::DecodeStack(file, info, pages);
  const codecs::Encoded encoded = codecs::EncodeStack(pages, {Format::kTiff});
  Require(codecs::CountPages(std::as_bytes(std::span(encoded.bytes))) == pages.size());
}

std::vector<codecs::Shortcut> WalkEach(const codecs::ScanCodes& codes,
                                       std::span<const std::uint32_t> words,
                                       std::span<const codecs::Stretch> stretches) {
  std::vector<codecs::Shortcut> shortcuts;
  for (const codecs::Stretch& stretch : stretches) {
    shortcuts.push_back(WalkStretch(codes, words.data(), stretch));
  }
  return shortcuts;
}

}  // namespace

bool ImageFile(std::string_view input) {
  std::vector mended(input.begin(), input.end());
  MendPngChecksums(mended);
  const File file = std::as_bytes(std::span(mended));

  codecs::FileInfo info;
  if (!AcceptsFile([&] { info = codecs::Probe(file, /*keep_cmyk=*/file.size() % 3 == 0); }))
    return false;
  const Shape& shape = info.shape;
  Require(shape.width > 0 && shape.height > 0 && shape.channels > 0);
  Require(shape.bytes() / shape.width / shape.height == shape.channels * SampleBytes(shape.type));
  if (shape.bytes() > kMostPixelBytes) return false;

  Picture picture;
  if (!AcceptsFile([&] { picture = DecodeOver(std::byte{0}, file, info); })) return false;
  // A server's buffer holds an earlier image, of which no byte may be left.
  Require(DecodeOver(std::byte{0xFF}, file, info).pixels == picture.pixels);
  const int orientation = picture.decoded.metadata.orientation;
  Require(orientation >= 1 && orientation <= 8);

  constexpr std::array kFormats{Format::kJpeg, Format::kPng, Format::kTiff, Format::kWebp,
                                Format::kBmp,  Format::kPnm, Format::kFits, Format::kNpy};
  if (shape.pixels() <= 1024) {
    CheckWritable(picture, shape, kFormats.at(file.size() % kFormats.size()));
    // As after a resize, which edits the metadata.
    CheckWritable(std::move(picture), {1, 1, shape.channels, shape.type}, info.format);
  }
  return info.further_pages.empty() || AcceptsFile([&] { CheckStack(file, info); });
}

bool JpegScan(std::string_view input) {
  const File file = std::as_bytes(std::span(input));
  std::optional<codecs::VettedJpeg> vetted;
  if (!AcceptsFile([&] { vetted = codecs::VetJpeg(file, WalkEach); })) return false;

  // Shortcuts save time, and never change the verdict.
  const auto plodded =
      codecs::VetJpeg(file, [](const auto&...) { return std::vector<codecs::Shortcut>(); });
  Require(plodded.has_value() == vetted.has_value());
  if (!vetted) return false;

  // A GPU decodes whatever it is given, so libjpeg must find all that is vouched for whole.
  const codecs::FileInfo info = codecs::Probe(vetted->file);
  Require(info.plain_jpeg);
  const codecs::Decoded decoded = DecodeOver({}, vetted->file, info).decoded;
  const codecs::Metadata& metadata = vetted->decoded.metadata;
  Require(decoded.metadata.exif == metadata.exif && decoded.metadata.icc == metadata.icc &&
          decoded.metadata.xmp == metadata.xmp && decoded.warnings == vetted->decoded.warnings);
  Require(decoded.metadata.orientation == metadata.orientation);
  return true;
}

}  // namespace sluice::fuzz
