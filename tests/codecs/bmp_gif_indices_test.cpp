// A BMP's or GIF's palette indices, where the caller keeps them.

#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

using std::string_literals::operator""s;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr PaletteEntry kEntryOfAbc{'a' * 257, 'b' * 257, 'c' * 257};
constexpr PaletteEntry kEntryOfXyz{'x' * 257, 'y' * 257, 'z' * 257};

Picture ReadKeepingColourIndices(const std::string& file) {
  const auto bytes = std::as_bytes(std::span(file));
  const FileInfo info = Probe(bytes, {.keep_indices = [](PaletteKind kind, bool /*one_byte*/) {
                                return kind == PaletteKind::kColours;
                              }});
  const Shape& shape = info.pages.front().shape;
  Picture picture{shape, std::string(shape.bytes(), '?')};
  Page page{{reinterpret_cast<std::byte*>(picture.pixels.data()), shape}};
  picture.warnings = Decode(bytes, info, {&page, 1});
  picture.metadata = page.metadata;
  EXPECT_EQ(info.pages.front().indices, !page.metadata.palette.empty());
  return picture;
}

TEST(BmpIndices, AreReadUnscaledWithTheirPalette) {
  for (const std::string& file :
       {MakeBmp(3, 1, 0, "cba.zyx.", "\xA0..."), MakeBmp(3, 4, 0, "cba.zyx.", "\x10\x10.."),
        MakeBmp(3, 4, 2, "cba.zyx.", Samples({3, 0x10, 0, 1}))}) {
    const Picture picture = ReadKeepingColourIndices(file);
    EXPECT_EQ(picture.shape, (Shape{3, 1, 1}));
    EXPECT_EQ(picture.pixels, Samples({1, 0, 1}));
    EXPECT_THAT(picture.metadata.palette, ElementsAre(kEntryOfAbc, kEntryOfXyz));
    EXPECT_EQ(Read(file).pixels, "xyzabcxyz");
    EXPECT_THAT(Read(file).metadata.palette, IsEmpty());
  }
}

TEST(BmpIndices, PlainGreyAndColourHaveNone) {
  for (const int channels : {1, 3}) {
    const Picture original = Noise({5, 4, channels});
    const Picture picture = ReadKeepingColourIndices(Write(original, {Format::kBmp}).file);
    EXPECT_EQ(picture.pixels, original.pixels);
    EXPECT_THAT(picture.metadata.palette, IsEmpty());
  }
}

TEST(BmpIndices, AreWrittenWithTheirPalette) {
  Picture picture{{3, 1, 1}, Samples({1, 0, 200}), {.palette = {kEntryOfAbc, kEntryOfXyz}}};
  const Written written = Write(picture, {Format::kBmp});
  EXPECT_THAT(written.warnings, IsEmpty());
  EXPECT_EQ(Read(written.file).pixels, "xyzabc\0\0\0"s);
  EXPECT_EQ(ReadKeepingColourIndices(written.file).pixels, picture.pixels);

  picture.metadata.palette[1].alpha = 0;
  EXPECT_THAT(Write(picture, {Format::kBmp}).warnings, ElementsAre(HasSubstr("transparency")));
}

TEST(GifIndices, AreReadWithTheAlphaOfTheTransparentEntry) {
  // Three pixels at x = 1 on a screen of four. Each LZW code is a byte.
  const std::string screen = "GIF89a" + Samples({4, 0, 1, 0, 0x80, 0, 0}) + "abcxyz";
  const std::string frame =
      "," + Samples({1, 0, 0, 0, 3, 0, 1, 0, 0, 7, 5, 128, 1, 0, 9, 129, 0}) + ";";
  const Picture opaque = ReadKeepingColourIndices(screen + frame);
  EXPECT_EQ(opaque.pixels, Samples({0, 1, 0, 9}));
  EXPECT_THAT(opaque.metadata.palette, ElementsAre(kEntryOfAbc, kEntryOfXyz));

  const Picture keyed =
      ReadKeepingColourIndices(screen + "!" + Samples({0xF9, 4, 1, 0, 0, 2, 0}) + frame);
  EXPECT_EQ(keyed.shape, (Shape{4, 1, 1}));
  EXPECT_EQ(keyed.pixels, Samples({2, 1, 0, 9}));
  EXPECT_THAT(keyed.metadata.palette,
              ElementsAre(kEntryOfAbc, kEntryOfXyz, PaletteEntry{0, 0, 0, 0}));
}

}  // namespace
}  // namespace sluice::codecs
