#include "common/base/names.h"
#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum Format;
using enum SampleType;

std::vector<std::uint8_t> Bytes(const std::string& text) { return {text.begin(), text.end()}; }

TEST(Writing, LosslessFormatsGiveBackEveryBit) {
  struct Case {
    Format format;
    std::vector<SampleType> types;
    std::vector<int> channels;
  };
  const std::vector<Case> cases{{kPng, {kU8, kU16}, {1, 2, 3, 4}},
                                {kTiff, {kU8, kU16, kI16, kF32}, {1, 2, 3, 4}},
                                {kWebp, {kU8}, {3, 4}},
                                {kBmp, {kU8}, {1, 3, 4}},
                                {kPnm, {kU8, kU16, kF32}, {1, 3}},
                                {kFits, {kU8, kU16, kI16}, {1, 3}},
                                {kNpy, {kU8, kU16, kI16, kF32}, {1, 5}}};
  const auto check = [](Format format, const Shape& shape) {
    SCOPED_TRACE(Name(format) + " " + testing::PrintToString(shape));
    Picture picture = Noise(shape);
    picture.metadata.lossless = true;
    const Written written = Write(picture, {format});
    EXPECT_EQ(written.shape, shape);
    EXPECT_THAT(written.warnings, IsEmpty());
    EXPECT_TRUE(Read(written.file).pixels == picture.pixels);
  };
  for (const auto& [format, types, channel_counts] : cases) {
    for (const SampleType type : types) {
      for (const int channels : channel_counts) {
        check(format, {1, 1, channels, type});
        check(format, {301, 233, channels, type});
      }
    }
  }
}

TEST(Writing, GreyBecomesColourOnlyWhereTheFormatHasNoGrey) {
  EXPECT_EQ(Read(Write(Noise({8, 8, 1}), {kJpeg}).file).shape, (Shape{8, 8, 1}));
  EXPECT_EQ(Write(Noise({8, 8, 1}), {kWebp}).shape, (Shape{8, 8, 3}));
  const Written bmp = Write({{2, 1, 2}, "aAbB"}, {kBmp});
  EXPECT_EQ(bmp.shape, (Shape{2, 1, 4}));
  EXPECT_EQ(Read(bmp.file).pixels, "aaaAbbbB");
}

TEST(Writing, FloatTiffHoldsTheBitsAsTheyAre) {
  const std::string pixels = Repeat(Samples<float>({-1.5F, 0.1F, 70000.25F}), 4);
  EXPECT_THAT(Write({{2, 2, 3, kF32}, pixels}, {kTiff}).file, HasSubstr(pixels));
}

TEST(Writing, PngAndTiffTakeMillionsOfRows) {
  const Picture tall{{1, 2'100'000}, Repeat("abc", 700'000)};
  for (const Format format : {kPng, kTiff}) {
    EXPECT_TRUE(Read(Write(tall, {format}).file).pixels == tall.pixels);
  }
}

TEST(Writing, QualityIsNinetyUnlessGiven) {
  const Picture picture = Noise({32, 32, 3});
  for (const Format format : {kJpeg, kWebp}) {
    const std::string unasked = Write(picture, {format}).file;
    EXPECT_EQ(unasked, Write(picture, {format, 90}).file);
    EXPECT_LT(Write(picture, {format, 30}).file.size(), unasked.size());
    EXPECT_TRUE(Fails([&] { Write(picture, {format, 101}); }, Reason::kBadOption, "quality"));
  }
}

TEST(Writing, LosslessWebpStaysSoUnlessAQualityIsGiven) {
  Picture picture = Noise({32, 32, 3});
  picture.metadata.lossless = true;
  EXPECT_TRUE(Read(Write(picture, {kWebp}).file).metadata.lossless);
  EXPECT_FALSE(Read(Write(picture, {kWebp, 100}).file).metadata.lossless);
}

TEST(Writing, AlphaIsLaidOverWhiteWhereTheFormatHasNone) {
  const Written rgb =
      Write({{3, 1, 4}, Samples({9, 9, 9, 0, 1, 2, 3, 255, 0, 55, 255, 51})}, {kPnm});
  EXPECT_EQ(Read(rgb.file).pixels, Samples({255, 255, 255, 1, 2, 3, 204, 215, 255}));
  const Written grey = Write({{2, 1, 2, kU16}, Samples<std::uint16_t>({0, 65535, 0, 535})}, {kPnm});
  EXPECT_EQ(Read(grey.file).pixels, Samples<std::uint16_t>({0, 65000}));
  const Written jpeg = Write(Noise({8, 8, 4}), {kJpeg});
  EXPECT_EQ(jpeg.shape, (Shape{8, 8, 3}));
  EXPECT_THAT(jpeg.warnings, ElementsAre(HasSubstr("over white")));
}

TEST(StoredType, IsTheShapesOwnWhereTheFormatHoldsIt) {
  EXPECT_EQ(StoredType(kPng, kU16, {}), kU16);
  EXPECT_EQ(StoredType(kJpeg, kU16, {}), kU8);
  EXPECT_EQ(StoredType(kJpeg, kF32, kU8), kU8);
  EXPECT_EQ(StoredType(kRaw, kI16, {}), kI16);
}

TEST(CheckFormatHolds, NamesWhatTheFormatCannotHold) {
  const auto refuses = [](Format format, const Shape& shape, const std::string& cause) {
    return Fails([&] { CheckFormatHolds(format, shape, ChannelLayout::Usual(shape.channels)); },
                 Reason::kFormatCannotHold, cause);
  };
  EXPECT_TRUE(refuses(kPng, {1, 1, 1, kF32}, "f32 samples"));
  EXPECT_TRUE(refuses(kJpeg, {1, 1, 1, kI16}, "i16 samples"));
  EXPECT_TRUE(refuses(kPng, {1, 1, 5}, "5 channels"));
  EXPECT_TRUE(refuses(kJpeg, {65501, 1}, "65500"));
  EXPECT_TRUE(refuses(kWebp, {1, 16384}, "16383"));
  EXPECT_TRUE(refuses(kBmp, {40000, 40000}, "MiB"));
}

TEST(Writing, NeverClipsSixteenBitsToEight) {
  EXPECT_TRUE(
      Fails([] { Write(Noise({1, 1, 1, kU16}), {kJpeg}); }, Reason::kFormatCannotHold, "u16"));
}

TEST(Metadata, TravelsWithPixelsAsStored) {
  Picture picture = Noise({32, 16, 3});
  picture.metadata.xmp = Bytes("<x:xmpmeta>an odd length</x:xmpmeta>\n");
  for (const Format format : {kJpeg, kPng, kWebp}) {
    for (int orientation = 1; orientation <= 8; ++orientation) {
      SCOPED_TRACE(Name(format));
      picture.metadata.exif = MakeExif(orientation);
      picture.metadata.orientation = orientation;
      const Written written = Write(picture, {format});
      const Picture back = Read(written.file);
      EXPECT_THAT(written.warnings, IsEmpty());
      EXPECT_EQ(back.shape, picture.shape);
      EXPECT_EQ(back.metadata.orientation, orientation);
      EXPECT_EQ(back.metadata.exif, picture.metadata.exif);
      EXPECT_EQ(back.metadata.xmp, picture.metadata.xmp);
    }
  }
}

TEST(Metadata, ThePictureIsTurnedUprightWhereExifCannotTravel) {
  const std::array upright{"abcdef", "cbafed", "fedcba", "defabc",
                           "adbecf", "daebfc", "fcebda", "cfbead"};
  for (const Format format : {kBmp, kPnm, kNpy}) {
    for (int orientation = 1; orientation <= 8; ++orientation) {
      const Written written =
          Write({{3, 2}, "abcdef", {.exif = MakeExif(orientation), .orientation = orientation}},
                {format});
      EXPECT_EQ(Read(written.file).pixels, upright.at(orientation - 1));
      EXPECT_EQ(written.shape.width, orientation < 5 ? 3 : 2);
      EXPECT_THAT(written.warnings, ElementsAre(HasSubstr("EXIF")));
    }
  }
}

TEST(Metadata, AnOrientationWithoutExifTurnsThePictureAndResetsXmp) {
  const Metadata from_tiff{.xmp = Bytes("<a tiff:Orientation=\"6\"/>"), .orientation = 6};
  const Picture back = Read(Write({{1, 2, 3}, "rgbRGB", from_tiff}, {kPng}).file);
  EXPECT_EQ(back.shape, (Shape{2, 1, 3}));
  EXPECT_EQ(back.pixels, "RGBrgb");
  EXPECT_EQ(back.metadata.xmp, Bytes("<a tiff:Orientation=\"1\"/>"));
}

TEST(Metadata, ProfilesKeepTheirBytesFromFormatToFormat) {
  for (const int size : {536, 200'000}) {
    Picture picture = Noise({8, 8, 3});
    picture.metadata.icc = MakeProfile(size);
    for (const Format format : {kPng, kJpeg, kTiff, kWebp}) {
      picture = Read(Write(picture, {format}).file);
      EXPECT_TRUE(picture.metadata.icc == MakeProfile(size)) << Name(format) << ' ' << size;
    }
  }
}

TEST(Metadata, WhatIsDroppedIsAWarning) {
  const auto warnings = [](Format format, int channels, const Metadata& metadata) {
    Picture picture = Noise({8, 8, channels});
    picture.metadata = metadata;
    return Write(picture, {format}).warnings;
  };
  EXPECT_THAT(warnings(kBmp, 3, {.icc = MakeProfile(200), .xmp = {1}}),
              ElementsAre(HasSubstr("ICC"), HasSubstr("XMP")));
  EXPECT_THAT(warnings(kJpeg, 3, {.xmp = Bytes(std::string(70'000, 'x'))}),
              ElementsAre(HasSubstr("too large")));
  EXPECT_THAT(warnings(kPng, 1, {.icc = MakeProfile(200)}), ElementsAre(HasSubstr("grey")));
  EXPECT_THAT(warnings(kPng, 1, {.icc = MakeProfile(200, "GRAY")}), IsEmpty());
  EXPECT_THAT(warnings(kWebp, 1, {.icc = MakeProfile(200, "GRAY")}), ElementsAre(HasSubstr("RGB")));
}

TEST(Metadata, ABrokenProfileDoesNotFailThePicture) {
  Picture picture = Noise({8, 8, 3});
  picture.metadata.icc = MakeProfile(200);
  picture.metadata.icc[131] = 99;  // More tags than it has room for.
  const Written written = Write(picture, {kPng});
  EXPECT_THAT(written.warnings, ElementsAre(HasSubstr("ICC")));
  EXPECT_EQ(Read(written.file).pixels, picture.pixels);
}

}  // namespace
}  // namespace sluice::codecs
