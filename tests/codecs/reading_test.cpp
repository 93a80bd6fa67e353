#include <tiffio.h>

#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

using std::string_literals::operator""s;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

void ExpectReads(const std::string& file, const Shape& shape, const std::string& pixels) {
  const Picture picture = Read(file);
  EXPECT_EQ(picture.shape, shape);
  EXPECT_EQ(picture.pixels, pixels);
  EXPECT_THAT(picture.warnings, IsEmpty());
}

testing::AssertionResult IsUnsupported(const std::string& file, const std::string& cause) {
  return IsRefused(file, Reason::kUnsupportedFile, cause);
}

TEST(Reading, NamesWhatIsNoImage) {
  EXPECT_TRUE(IsRefused("", Reason::kNotAnImage, "empty"));
  EXPECT_TRUE(IsRefused("BMW service notes, March\n", Reason::kNotAnImage, "not a JPEG, PNG"));
}

TEST(Reading, ASideBeyondAnIntIsTooLarge) {
  for (const std::string& file :
       {"P5 3000000000 1 255\n"s, MakeTiff({{.tags = {{TIFFTAG_IMAGEWIDTH, 3'000'000'000}}}})}) {
    EXPECT_TRUE(Fails([&] { Probe(std::as_bytes(std::span(file))); }, Reason::kTooLarge, "large"));
  }
}

TEST(Reading, RefusesABufferOfAnotherShape) {
  for (const Format format : kFormats) {
    const std::string file = Write(Noise(HeldBy(format, {8, 8, 3})), {format}).file;
    std::array<std::byte, 3> pixel{};
    const FileInfo wrong{&InfoOf(format), {{{1, 1, 3}}}};
    Page page{{pixel.data(), {1, 1, 3}}};
    EXPECT_TRUE(Fails([&] { Decode(std::as_bytes(std::span(file)), wrong, {&page, 1}); },
                      Reason::kInternal, "shape"));
  }
}

TEST(ReadingJpeg, CmykAndYcckBecomeRgbWithoutTheirProfile) {
  const Picture red{{16, 16, 4}, Repeat(Samples({255, 0, 0, 255}), 256)};  // Inverted, as Adobe's.
  const std::string profile = "ICC_PROFILE\0\1\1"s + Samples(MakeProfile(200, "CMYK"));
  for (const JpegKind kind : {JpegKind::kBaseline, JpegKind::kYcck}) {
    std::string file = MakeJpeg(red, kind);
    file.insert(2, "\xFF\xE2\0"s + LittleEndian(profile.size() + 2, 1) + profile);
    const Picture picture = Read(file);
    EXPECT_LE(Distance(picture.pixels, Repeat(Samples({255, 0, 0}), 256)), 3);
    EXPECT_THAT(picture.warnings, ElementsAre(HasSubstr("CMYK")));
    EXPECT_THAT(picture.metadata.icc, IsEmpty());
  }
}

TEST(ReadingJpeg, StrayBytesDoNotFailASoundPicture) {
  const std::string sound = MakeJpeg(Noise({32, 32, 3}), JpegKind::kBaseline);
  std::string padded = sound + "a trailer";
  padded.insert(sound.size() - 2, 20, 'x');
  padded.insert(padded.find("\xFF\xDB"), "stray");
  ExpectReads(padded, {32, 32, 3}, Read(sound).pixels);
}

TEST(ReadingPng, WidensPalettesFewBitsAndTransparency) {
  const std::string palette = PngChunk("PLTE", "abcdef");
  ExpectReads(MakePng(2, 1, 3, "\x80", palette), {2, 1, 3}, "defabc");
  ExpectReads(MakePng(2, 1, 3, "\x80", palette + PngChunk("tRNS", "A")), {2, 1, 4},
              "def\xFF"s + "abcA");
  ExpectReads(MakePng(4, 2, 0, "\x1B"), {4, 1, 1}, Samples({0, 85, 170, 255}));
  ExpectReads(MakePng(2, 8, 0, "ab", PngChunk("tRNS", "\0b"s)), {2, 1, 2}, "a\xFF"s + "b\0"s);
}

TEST(ReadingPng, GreyWithAlphaIsTwoChannels) {
  const std::string file = MakePng(1, 16, 4, "\x01\x02\x03\x04");
  ExpectReads(file, {1, 1, 2, SampleType::kU16}, Samples<std::uint16_t>({0x0102, 0x0304}));
  EXPECT_TRUE(ProbePage(file).layout.alpha);
}

TEST(ReadingPng, AGammaOtherThanSrgbIsKeptOrAWarning) {
  const std::string linear = PngChunk("gAMA", "\0\1\x86\xA0"s);
  const Picture picture = Read(MakePng(1, 8, 0, "a", linear));
  EXPECT_THAT(Write(picture, {Format::kPng}).file, HasSubstr(linear));
  EXPECT_THAT(Write(picture, {Format::kJpeg}).warnings, ElementsAre(HasSubstr("gamma")));
  const Picture srgb = Read(MakePng(1, 8, 0, "a", PngChunk("gAMA", "\0\0\xB1\x8F"s)));
  EXPECT_THAT(Write(srgb, {Format::kJpeg}).warnings, IsEmpty());
}

TEST(ReadingTiff, InterleavesPlanesOfSixteenBits) {
  const TiffPage page{.tags = {{TIFFTAG_BITSPERSAMPLE, 16},
                               {TIFFTAG_SAMPLESPERPIXEL, 3},
                               {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB},
                               {TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE}},
                      .blocks = {"r1r2r3r4", "g1g2g3g4", "b1b2b3b4"}};
  ExpectReads(MakeTiff({page}), {2, 2, 3, SampleType::kU16}, "r1g1b1r2g2b2r3g3b3r4g4b4");
}

TEST(ReadingTiff, CropsTilesThatOverhang) {
  const TiffPage page{
      .tags = {{TIFFTAG_IMAGEWIDTH, 18}, {TIFFTAG_TILEWIDTH, 16}, {TIFFTAG_TILELENGTH, 16}},
      .blocks = {Repeat("0123456789abcdef", 16), Repeat("ABCDEFGHIJKLMNOPQRSTUVWXYZ......", 8)}};
  ExpectReads(MakeTiff({page}), {18, 2, 1}, "0123456789abcdefAB0123456789abcdefQR");
}

TEST(ReadingTiff, WidensPalettesAndFewBits) {
  TiffPage page{.tags = {{TIFFTAG_BITSPERSAMPLE, 1}, {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE}},
                .blocks = {"\x80\x40"}};
  ExpectReads(MakeTiff({page}), {2, 2, 1}, Samples({0, 255, 255, 0}));
  page.tags[TIFFTAG_PHOTOMETRIC] = PHOTOMETRIC_PALETTE;
  page.palette = {'r' * 257, 'R' * 257, 'g' * 257, 'G' * 257, 'b' * 257, 'B' * 257};
  ExpectReads(MakeTiff({page}), {2, 2, 3}, "RGBrgbrgbRGB");
}

TEST(ReadingTiff, LeavesPixelsAsStoredAndReportsTheOrientation) {
  const Picture picture = Read(MakeTiff({{.tags = {{TIFFTAG_ORIENTATION, 6}}}}));
  EXPECT_EQ(picture.pixels, "abcd");
  EXPECT_EQ(picture.metadata.orientation, 6);
}

TEST(ReadingTiff, OverviewsAreNoPages) {
  const TiffPage overview{.tags = {{TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE}},
                          .blocks = {"wxyz"}};
  const Picture picture = Read(MakeTiff({{}, overview}));
  EXPECT_EQ(picture.pixels, "abcd");
  EXPECT_THAT(picture.warnings, ElementsAre(HasSubstr("overviews")));
  EXPECT_EQ(Read(MakeTiff({overview, {}})).pixels, "abcd");
}

TEST(ReadingTiff, NamesSamplesThatItCannotRead) {
  const std::map<std::string, TiffPage> pages{
      {"40-bit integers", {.tags = {{TIFFTAG_BITSPERSAMPLE, 40}}}},
      {"complex samples",
       {.tags = {{TIFFTAG_BITSPERSAMPLE, 64}, {TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_COMPLEXIEEEFP}}}},
      {"Lab in other",
       {.tags = {{TIFFTAG_BITSPERSAMPLE, 32},
                 {TIFFTAG_SAMPLESPERPIXEL, 3},
                 {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_CIELAB}}}}};
  for (const auto& [cause, page] : pages) EXPECT_TRUE(IsUnsupported(MakeTiff({page}), cause));
}

TEST(ReadingBmp, APaletteIsGreyOnlyIfAllItsColoursAre) {
  ExpectReads(MakeBmp(2, 1, 0, "aaa.zzz.", "\x80..."), {2, 1, 1}, "za");
  ExpectReads(MakeBmp(2, 1, 0, "aaa.bgr.", "\x80..."), {2, 1, 3}, "rgbaaa");
}

TEST(ReadingBmp, AFourthByteIsNotAlphaUnlessAMaskSaysSo) {
  ExpectReads(MakeBmp(1, 32, 0, "", "bgr\0"s), {1, 1, 3}, "rgb");
  ExpectReads(MakeBmp(1, 32, 3, Samples<std::uint32_t>({0xFF0000, 0xFF00, 0xFF}), "bgr\0"s),
              {1, 1, 3}, "rgb");
}

TEST(ReadingBmp, FiveBitsReachWhite) {
  ExpectReads(MakeBmp(2, 16, 0, "", "\xFF\x7F\x1F\0"s), {2, 1, 3},
              Samples({255, 255, 255, 0, 0, 255}));
}

TEST(ReadingBmp, MasksSayWhichByteIsWhichColour) {
  ExpectReads(MakeBmp(1, 32, 3, Samples<std::uint32_t>({0xFF, 0xFF00, 0xFF0000}), "rgb."),
              {1, 1, 3}, "rgb");
}

TEST(ReadingPnm, ReadsTextAndBinaryWithComments) {
  ExpectReads("P1 2 1\n10", {2, 1, 1}, Samples({0, 255}));
  const Picture commented = Read("P2\n# made by hand\n2 1\n255\n7 200\n");
  EXPECT_EQ(commented.pixels, Samples({7, 200}));
  EXPECT_THAT(commented.warnings, ElementsAre(HasSubstr("comments")));
  ExpectReads("P3 1 1 255\n1 2 3\n", {1, 1, 3}, Samples({1, 2, 3}));
  ExpectReads("P4 2 1\n\x40", {2, 1, 1}, Samples({255, 0}));
  ExpectReads("P5 1 1 65535\n\1\2", {1, 1, 1, SampleType::kU16}, Samples<std::uint16_t>({0x0102}));
  ExpectReads("P6 1 1 255\n\n #", {1, 1, 3}, "\n #");
}

TEST(ReadingPnm, OnlyNumbersThatAreNotWidenedHaveAMaximum) {
  EXPECT_EQ(ProbePage("P5 1 1 100\na").maximum, 0);
  EXPECT_EQ(ProbePage("P5 1 1 256\naa").maximum, 256);
  EXPECT_EQ(ProbePage("P5 1 1 65535\naa").maximum, 0);
}

}  // namespace
}  // namespace sluice::codecs
