#include <zlib.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "codecs/outline.h"
#include "codecs/pieces.h"
#include "codecs/support/file_view.h"
#include "common/base/samples.h"
#include "tests/codecs/device/test_device.h"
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

codecs::ProbeOptions Everything() {
  static const std::vector<std::string> all{"all"};
  return {.all_frames = true, .extensions = all};
}

// Every page of a file.
struct Picture {
  std::vector<std::vector<std::byte>> pixels;
  std::vector<codecs::Page> pages;  // Their views are of `pixels`.
  codecs::Warnings warnings;
};

Picture DecodeOver(std::byte background, File file, const codecs::FileInfo& info) {
  Picture picture;
  for (const codecs::PageInfo& page : info.pages) {
    picture.pages.push_back(
        {{picture.pixels.emplace_back(page.shape.bytes(), background).data(), page.shape}});
  }
  picture.warnings = codecs::Decode(file, info, picture.pages);
  return picture;
}

// The lower right of each page, read as a piece, is what was decoded there.
void CheckPieces(File file, const codecs::FileInfo& info, const Picture& picture) {
  std::unique_ptr<codecs::PieceReader> reader;
  if (!Accepts({Reason::kUnsupportedFile}, [&] { reader = codecs::OpenPieces(file, info); }))
    return;
  for (int page = 0; page < std::ssize(info.pages); ++page) {
    const Shape& shape = info.pages[page].shape;
    const int x = shape.width / 3;
    const int y = shape.height / 2;
    const Shape part{shape.width - x, shape.height - y, shape.channels, shape.type};
    std::vector pixels = picture.pixels[page];
    std::byte* corner = &pixels[y * shape.row_bytes() + x * PixelBytes(shape)];
    for (int row = 0; row < part.height; ++row)
      std::fill_n(corner + row * shape.row_bytes(), part.row_bytes(), std::byte{0xAA});
    reader->Read(page, {x, y, part.width, part.height}, {corner, part, shape.row_bytes()});
    Require(pixels == picture.pixels[page]);
  }
}

void CheckAsVolumes(File file, codecs::ProbeOptions options) {
  options.volume = true;
  options.check_page_count = [](std::size_t count) {
    if (count > 1000) throw Error(Reason::kTooLarge, "too many slices");
  };
  codecs::FileInfo info;
  if (!AcceptsFile([&] { info = codecs::Probe(file, options); })) return;
  for (const codecs::PageInfo& page : info.pages) {
    if (page.shape.bytes() > kMostPixelBytes / info.pages.size()) return;
  }
  Picture picture;
  if (AcceptsFile([&] { picture = DecodeOver({}, file, info); })) CheckPieces(file, info, picture);
}

// Whatever became of their metadata, pages can be written, and the result read.
void CheckWritable(std::span<const codecs::ResultPage> pages, Format format) {
  if (!Accepts({Reason::kFormatCannotHold}, [&] {
        for (const auto& page : pages) CheckFormatHolds(format, page.change.to, page.change.layout);
      })) {
    return;
  }
  const codecs::Encoded encoded = codecs::Encode(pages, {format});
  const File file = std::as_bytes(std::span(encoded.bytes));
  const codecs::FileInfo info = codecs::Probe(file, Everything());
  // WebP merges frames that are alike.
  Require(info.format == &InfoOf(format) &&
          (info.pages.size() == pages.size() || format == Format::kWebp));
  Require(info.pages.front().shape.pixels() == pages.front().pixels.shape.pixels());
  DecodeOver({}, file, info);
}

codecs::ResultPage Unchanged(const codecs::Page& page) {
  const Shape& shape = page.pixels.shape;
  return {page.pixels, page.metadata, {shape, shape, page.metadata.LayoutOf(shape)}};
}

// As after a chain that leaves one pixel, which has the metadata edited. By the bits of `choice`,
// that is a resize or a crop to the last pixel, and has the page's colours or is grey.
codecs::ResultPage OnePixel(const codecs::Page& page, std::size_t choice) {
  codecs::ResultPage result = Unchanged(page);
  ImageChange& change = result.change;
  const double width = std::exchange(change.to.width, 1);
  const double height = std::exchange(change.to.height, 1);
  change.coordinates = (choice & 1) != 0 ? CoordinateMap{{width}, {height}}
                                         : CoordinateMap{{1, width - 1}, {1, height - 1}};
  if ((choice & 2) != 0) change.to.channels -= std::exchange(change.layout.colours, 1) - 1;
  result.pixels.shape = change.to;
  return result;
}

// One of the file formats, or what it is written as, chosen by the input so that it is repeatable.
Format SomeFormat(File file) {
  const auto formats = AllFormats().subspan(1);
  return formats[file.size() % formats.size()]->default_output;
}

}  // namespace

bool ImageFile(std::string_view input) {
  std::vector mended(input.begin(), input.end());
  MendPngChecksums(mended);
  const File file = std::as_bytes(std::span(mended));

  codecs::FileInfo info;
  const codecs::ProbeOptions options =
      file.size() % 2 == 0 ? Everything() : codecs::ProbeOptions{.keep_cmyk = file.size() % 3 == 0};
  if (!AcceptsFile([&] { info = codecs::Probe(file, options); })) return false;
  codecs::OutlineOf(input);
  Require(!info.pages.empty());
  for (const codecs::PageInfo& page : info.pages) {
    const Shape& shape = page.shape;
    Require(shape.width > 0 && shape.height > 0 && shape.channels > 0);
    Require(shape.bytes() / shape.width / shape.height == shape.channels * SampleBytes(shape.type));
    if (shape.bytes() > kMostPixelBytes / info.pages.size()) return false;
  }

  Picture picture;
  if (!AcceptsFile([&] { picture = DecodeOver(std::byte{0}, file, info); })) return false;
  // A server's buffer holds an earlier image, of which no byte may be left.
  Require(DecodeOver(std::byte{0xFF}, file, info).pixels == picture.pixels);
  CheckPieces(file, info, picture);
  if (codecs::ReadsPieces(*info.format)) CheckAsVolumes(file, options);
  const codecs::Page& first = picture.pages.front();
  const int orientation = first.metadata.orientation;
  Require(orientation >= 1 && orientation <= 8);

  const Format own = info.format->default_output;
  if (info.pages.size() > 1) {
    std::vector<codecs::ResultPage> stack;
    std::ranges::transform(picture.pages, std::back_inserter(stack), Unchanged);
    CheckWritable(stack, own);
  }
  if (first.pixels.shape.pixels() <= 1024)
    CheckWritable(std::array{Unchanged(first)}, SomeFormat(file));
  for (std::size_t choice = 0; choice < 4; ++choice)
    CheckWritable(std::array{OnePixel(first, choice)}, own);
  return true;
}

bool DeviceDecoders(std::string_view input) {
  std::string file(input);
  MendPngChecksums(file);
  std::size_t bytes = 0;
  const bool probed = AcceptsFile([&] {
    const codecs::FileInfo info = codecs::Probe(std::as_bytes(std::span(file)));
    for (const auto& page : info.pages) bytes += std::min(page.shape.bytes(), kMostPixelBytes + 1);
  });
  if (!probed || bytes > kMostPixelBytes) return false;
  const std::optional<codecs::HostPages> found = codecs::TestDevice().Decode({&file, 1}).front();
  if (!found) return false;

  // Whatever a device takes, the CPU must read, and read alike.
  const codecs::HostPages expected = codecs::DecodeOnCpu(file);
  Require(found->pixels == expected.pixels && found->warnings == expected.warnings);
  const codecs::Metadata& one = found->metadata.front();
  const codecs::Metadata& other = expected.metadata.front();
  Require(one.exif == other.exif && one.icc == other.icc && one.xmp == other.xmp &&
          one.orientation == other.orientation);
  return true;
}

}  // namespace sluice::fuzz
