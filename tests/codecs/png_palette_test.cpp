// A PNG's indices, read and written with their palette.

#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

using std::string_literals::operator""s;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Picture ReadPngIndices(const std::string& file) {
  const auto bytes = std::as_bytes(std::span(file));
  const FileInfo info = Probe(bytes, {.keep_indices = [](PaletteKind kind, bool /*one_byte*/) {
                                return kind == PaletteKind::kColours;
                              }});
  const Shape shape = info.pages.front().shape;
  Picture picture{shape, std::string(shape.bytes(), '?')};
  Page page{{reinterpret_cast<std::byte*>(picture.pixels.data()), shape}};
  picture.warnings = Decode(bytes, info, {&page, 1});
  picture.metadata = page.metadata;
  return picture;
}

constexpr PaletteEntry PngEntry(char red, char green, char blue, int alpha = 255) {
  const auto wide = [](int part) { return static_cast<std::uint16_t>(part * 257); };
  return {wide(red), wide(green), wide(blue), wide(alpha)};
}

TEST(PngPalette, IndicesOfEveryDepthAreReadUnscaled) {
  const std::string tables = PngChunk("PLTE", "abcdef") + PngChunk("tRNS", "A");
  const std::map<int, std::string> rows{{1, "\xA0"}, {2, "\x44"}, {4, "\x10\x10"}, {8, "\1\0\1"s}};
  for (const auto& [bits, row] : rows) {
    const Picture picture = ReadPngIndices(MakePng(3, bits, 3, row, tables));
    EXPECT_EQ(picture.shape, (Shape{3, 1, 1})) << bits;
    EXPECT_EQ(picture.pixels, "\1\0\1"s) << bits;
    EXPECT_THAT(picture.metadata.palette,
                ElementsAre(PngEntry('a', 'b', 'c', 'A'), PngEntry('d', 'e', 'f')));
  }
}

TEST(PngPalette, APictureThatHasNoneIsReadAsEver) {
  const Picture picture = ReadPngIndices(MakePng(1, 8, 2, "rgb", PngChunk("PLTE", "abc")));
  EXPECT_EQ(picture.pixels, "rgb");
  EXPECT_THAT(picture.metadata.palette, IsEmpty());
}

TEST(PngPalette, IsWrittenWithItsAlphaAndPaddedToTheLastIndex) {
  const std::vector palette{PngEntry('a', 'b', 'c'), PngEntry('d', 'e', 'f', 'A'),
                            PngEntry('g', 'h', 'i')};
  const Written written = Write({{3, 1}, "\1\2\4", {.palette = palette}}, {Format::kPng});
  EXPECT_THAT(written.file, HasSubstr(PngChunk("PLTE", "abcdefghi" + std::string(6, '\0')) +
                                      PngChunk("tRNS", "\xFF"s + 'A')));
  EXPECT_EQ(ReadPngIndices(written.file).pixels, "\1\2\4");
  EXPECT_EQ(Read(written.file).pixels, "defAghi\xFF\0\0\0\xFF"s);
}

TEST(PngPalette, KeepsItsRgbProfileAndHasItsColourSpaceBeforeIt) {
  const std::string gamma = PngChunk("gAMA", "\0\1\x86\xA0"s);
  Picture picture = ReadPngIndices(MakePng(1, 8, 3, "\0"s, gamma + PngChunk("PLTE", "abc")));
  picture.metadata.icc = MakeProfile(200);
  const Written written = Write(picture, {Format::kPng});
  EXPECT_THAT(written.warnings, IsEmpty());
  EXPECT_EQ(ReadPngIndices(written.file).metadata.icc, MakeProfile(200));
  EXPECT_LT(written.file.find(gamma), written.file.find("PLTE"));
}

}  // namespace
}  // namespace sluice::codecs
