// Metadata after a crop, a crop and a resize, or a change to grey. Every value is worked by hand.

#include <tiffio.h>

#include <format>

#include "codecs/fits/header.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/file_view.h"
#include "codecs/tiff/tags.h"
#include "common/base/names.h"
#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

using std::string_literals::operator""s;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr Shape kScene{100, 80, 1};
// 40 x 20 pixels from (10, 30), and the same at half the width and a quarter of the height.
constexpr ImageChange kCrop{kScene, {40, 20, 1}, {}, {{1, 10}, {1, 30}}};
constexpr ImageChange kCropAndShrink{kScene, {20, 5, 1}, {}, {{2, 10}, {4, 30}}};
constexpr ImageChange kToGrey{{8, 6, 3}, {8, 6, 1}, {}};

// The first page of the file that results, with the warnings of writing it.
Picture After(const ImageChange& change, const Metadata& metadata, Format format, int pages = 1) {
  std::string pixels = Noise(change.to).pixels;
  const ResultPage page{{reinterpret_cast<std::byte*>(pixels.data()), change.to}, metadata, change};
  const Encoded encoded = Encode(std::vector(pages, page), {format});
  Picture picture = Read(Samples(encoded.bytes));
  picture.warnings = encoded.warnings;
  return picture;
}

struct TiffResult {
  Directory tags;
  Warnings warnings;

  [[nodiscard]] std::vector<double> Numbers(std::uint16_t code) const {
    return tags.at(code).Numbers();
  }
  [[nodiscard]] std::string description() const { return TextIn(tags, TIFFTAG_IMAGEDESCRIPTION); }
};

Metadata TiffWith(Directory tags, std::optional<ChannelLayout> layout = {}, bool planar = false) {
  const auto native = std::make_shared<TiffTags>();
  native->tags = std::move(tags);
  native->planar = planar;
  native->calibrated = true;
  return {.layout = layout, .native = native};
}

Metadata Described(const std::string& text, bool planar = false) {
  return TiffWith({{TIFFTAG_IMAGEDESCRIPTION, Tag::Text(text)}}, {}, planar);
}

TiffResult TiffAfter(const ImageChange& change, const Metadata& metadata, int pages = 1) {
  const Picture picture = After(change, metadata, Format::kTiff, pages);
  return {picture.metadata.NativeAs<TiffTags>().tags, picture.warnings};
}

constexpr std::uint16_t kPixelScaleTag = 33550;
constexpr std::uint16_t kTiePointsTag = 33922;
constexpr std::uint16_t kMatrixTag = 34264;

// Pixels of 30 x 20 m, with the raster position (0, 0) at (1000, 5000).
Metadata GeoTiff(bool pixel_is_point) {
  return TiffWith(
      {{kPixelScaleTag, Tag::Doubles({30, 20, 0})},
       {kTiePointsTag, Tag::Doubles({0, 0, 0, 1000, 5000, 0})},
       {kMatrixTag, Tag::Doubles({30, 1, 0, 1000, 2, -20, 0, 5000, 0, 0, 0, 0, 0, 0, 0, 1})},
       {34735, Tag::Integers(TIFF_SHORT, {1, 1, 0, 1, 1025, 0, 1, pixel_is_point ? 2U : 1U})}});
}

std::vector<double> TopRows(const TiffResult& result) {
  std::vector<double> matrix = result.Numbers(kMatrixTag);
  matrix.resize(8);
  return matrix;
}

TEST(CroppedGeoTiff, IsShiftedAndNotScaled) {
  for (const bool pixel_is_point : {false, true}) {
    const TiffResult result = TiffAfter(kCrop, GeoTiff(pixel_is_point));
    EXPECT_THAT(result.Numbers(kPixelScaleTag), ElementsAre(30, 20, 0));
    EXPECT_THAT(result.Numbers(kTiePointsTag), ElementsAre(0, 0, 0, 1300, 4400, 0));
    EXPECT_THAT(TopRows(result), ElementsAre(30, 1, 0, 1330, 2, -20, 0, 4420));
    EXPECT_THAT(result.warnings, IsEmpty());
  }
}

TEST(CroppedGeoTiff, IsThenScaledAboutItsNewCorner) {
  const TiffResult area = TiffAfter(kCropAndShrink, GeoTiff(false));
  EXPECT_THAT(area.Numbers(kPixelScaleTag), ElementsAre(60, 80, 0));
  EXPECT_THAT(area.Numbers(kTiePointsTag), ElementsAre(0, 0, 0, 1300, 4400, 0));
  EXPECT_THAT(TopRows(area), ElementsAre(60, 4, 0, 1330, 4, -80, 0, 4420));
  // The centre of the first new pixel is the old raster position (10.5, 31.5): (1315, 4370).
  const TiffResult point = TiffAfter(kCropAndShrink, GeoTiff(true));
  EXPECT_THAT(point.Numbers(kTiePointsTag), ElementsAre(-0.25, -0.375, 0, 1300, 4400, 0));
  EXPECT_THAT(TopRows(point), ElementsAre(60, 4, 0, 1346.5, 4, -80, 0, 4391));
}

TEST(CroppedGeoTiff, GroundControlPointsKeepTheirPlaces) {
  const Metadata points =
      TiffWith({{kTiePointsTag, Tag::Doubles({0, 0, 0, 7, 8, 0, 50, 70, 0, 9, 6, 0})}});
  EXPECT_THAT(TiffAfter(kCropAndShrink, points).Numbers(kTiePointsTag),
              ElementsAre(-5, -7.5, 0, 7, 8, 0, 20, 10, 0, 9, 6, 0));
}

TEST(CroppedGeoTiff, ACameraModelFollowsOrIsDropped) {
  std::vector<double> rpc{0, 0, 39.5, 49.5, 1,
                          2, 3, 40,   50};  // Up to the line's and sample's scales.
  rpc.resize(92, 7);
  const Metadata model = TiffWith({{TIFFTAG_RPCCOEFFICIENT, Tag::Doubles(rpc)}});
  rpc[2] = 9.5;
  rpc[3] = 39.5;
  EXPECT_EQ(TiffAfter(kCrop, model).Numbers(TIFFTAG_RPCCOEFFICIENT), rpc);
  rpc[2] = 2;
  rpc[3] = 19.5;
  rpc[7] = 10;
  rpc[8] = 25;
  EXPECT_EQ(TiffAfter(kCropAndShrink, model).Numbers(TIFFTAG_RPCCOEFFICIENT), rpc);

  const TiffResult broken =
      TiffAfter(kCrop, TiffWith({{TIFFTAG_RPCCOEFFICIENT, Tag::Doubles({1, 2})}}));
  EXPECT_FALSE(broken.tags.contains(TIFFTAG_RPCCOEFFICIENT));
  EXPECT_THAT(broken.warnings, ElementsAre(HasSubstr("georeferencing")));
}

TEST(CroppedTiff, ImageJsOriginMovesAndItsScaleChangesOnlyWithAResize) {
  const Metadata imagej = TiffWith({{TIFFTAG_IMAGEDESCRIPTION, Tag::Text("ImageJ=1\nxorigin=16\n")},
                                    {TIFFTAG_XRESOLUTION, Tag::Fraction(8)},
                                    {TIFFTAG_YRESOLUTION, Tag::Fraction(8)}});
  const TiffResult cropped = TiffAfter(kCrop, imagej);
  EXPECT_EQ(cropped.description(), "ImageJ=1\nxorigin=6\nyorigin=-30\n");
  EXPECT_THAT(cropped.Numbers(TIFFTAG_XRESOLUTION), ElementsAre(8));
  const TiffResult shrunk = TiffAfter(kCropAndShrink, imagej);
  EXPECT_EQ(shrunk.description(), "ImageJ=1\nxorigin=3\nyorigin=-7.5\n");
  EXPECT_THAT(shrunk.Numbers(TIFFTAG_XRESOLUTION), ElementsAre(4));
  EXPECT_THAT(shrunk.Numbers(TIFFTAG_YRESOLUTION), ElementsAre(2));
}

TEST(CroppedTiff, OmeKeepsItsPixelSizeAndLosesItsRois) {
  const Metadata ome =
      Described(R"(<OME><Image><Pixels SizeX="100" SizeY="80" PhysicalSizeX="0.25"/>)"
                R"(<ROIRef ID="a"/></Image><r:ROI ID="a" Name="1 > 0"><Union/></r:ROI></OME>)");
  const TiffResult result = TiffAfter(kCrop, ome);
  EXPECT_EQ(result.description(),
            R"(<OME><Image><Pixels SizeX="40" SizeY="20" PhysicalSizeX="0.25"/></Image></OME>)");
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("ROIs were dropped")));
  EXPECT_THAT(TiffAfter(kCropAndShrink, ome).description(),
              HasSubstr(R"(SizeX="20" SizeY="5" PhysicalSizeX="0.5")"));
}

TEST(CroppedTiff, OmeLosesItsStagePositions) {
  const Metadata ome =
      Described(R"(<OME><Pixels SizeX="100" SizeY="80"><Plane PositionX="3"/></Pixels></OME>)");
  const TiffResult result = TiffAfter(kCrop, ome);
  EXPECT_THAT(result.description(), testing::Not(HasSubstr("PositionX")));
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("stage positions")));
}

TEST(CroppedTiff, EachOmeImageFollowsItsOwnPage) {
  const Metadata ome =
      Described(R"(<OME><Pixels SizeX="100" SizeY="80"/><Pixels SizeX="9" SizeY="9"/>)"
                R"(<Pixels SizeX="1" SizeY="1"/></OME>)");
  std::vector<std::byte> pixels(kCrop.to.bytes());
  const ImageChange label{{9, 9}, {3, 4}};
  const std::array pages{ResultPage{{pixels.data(), kCrop.to}, ome, kCrop},
                         ResultPage{{pixels.data(), label.to}, {}, label}};
  const Encoded encoded = Encode(pages, {Format::kTiff});
  EXPECT_THAT(Samples(encoded.bytes),
              HasSubstr(R"("40" SizeY="20"/><Pixels SizeX="3" SizeY="4"/></OME>)"));
  EXPECT_THAT(encoded.warnings, ElementsAre(HasSubstr("fits no page")));
}

TEST(CroppedTiff, AShapeFollowsOrIsDropped) {
  EXPECT_EQ(TiffAfter(kCrop, Described(R"({"shape": [1, 80, 100, 1]})")).description(),
            R"({"shape": [1, 20, 40, 1]})");
  const TiffResult flat = TiffAfter(kCrop, Described(R"({"shape": [8000]})"));
  EXPECT_EQ(flat.description(), "");
  EXPECT_THAT(flat.warnings, ElementsAre(HasSubstr("description")));
}

struct FitsResult {
  std::map<std::string, double> numbers;
  std::map<std::string, std::string> texts;
  Warnings warnings;
};

FitsResult FitsAfter(const ImageChange& change, const std::map<std::string, std::string>& values) {
  const auto header = std::make_shared<FitsHeader>();
  for (const auto& [name, value] : values)
    header->cards.push_back(std::format("{:8}= {}", name, value));
  const Picture picture =
      After(change, {.layout = ChannelLayout{}, .native = header}, Format::kFits);
  FitsResult result{.warnings = picture.warnings};
  for (const std::string& card : picture.metadata.NativeAs<FitsHeader>().cards) {
    if (const std::optional<double> number = CardNumber(card)) {
      result.numbers[CardName(card)] = *number;
    } else {
      result.texts[CardName(card)] = card.substr(10);
    }
  }
  return result;
}

using Numbers = std::map<std::string, double>;
using Texts = std::map<std::string, std::string>;

TEST(CroppedFits, EverySystemsReferencePixelMoves) {
  const Texts header{{"CRPIX1", "50.5"}, {"CRPIX2", "40.5"}, {"CD1_1", "0.5"}, {"CD2_2", "0.25"},
                     {"CRVAL1", "12"},   {"A_2_0", "0.125"}, {"B_1_1", "0.5"}, {"CRPIX1A", "1"},
                     {"CRPIX2A", "1"},   {"CDELT1A", "3"},   {"CDELT2A", "3"}};
  const FitsResult cropped = FitsAfter(kCrop, header);
  EXPECT_EQ(cropped.numbers, (Numbers{{"CRPIX1", 40.5},
                                      {"CRPIX2", 10.5},
                                      {"CD1_1", 0.5},
                                      {"CD2_2", 0.25},
                                      {"CRVAL1", 12},
                                      {"A_2_0", 0.125},
                                      {"B_1_1", 0.5},
                                      {"CRPIX1A", -9},
                                      {"CRPIX2A", -29},
                                      {"CDELT1A", 3},
                                      {"CDELT2A", 3}}));
  EXPECT_THAT(cropped.warnings, IsEmpty());
  EXPECT_EQ(FitsAfter(kCropAndShrink, header).numbers, (Numbers{{"CRPIX1", 20.5},
                                                                {"CRPIX2", 3},
                                                                {"CD1_1", 1},
                                                                {"CD2_2", 1},
                                                                {"CRVAL1", 12},
                                                                {"A_2_0", 0.25},
                                                                {"B_1_1", 1},
                                                                {"CRPIX1A", -4.25},
                                                                {"CRPIX2A", -6.875},
                                                                {"CDELT1A", 6},
                                                                {"CDELT2A", 12}}));
}

TEST(CroppedFits, CardsThatWereLeftToTheirDefaultsAreWritten) {
  const Texts header{{"CRVAL1", "12"}, {"LTV1", "-4"}};
  EXPECT_EQ(
      FitsAfter(kCrop, header).numbers,
      (Numbers{{"CRVAL1", 12}, {"CRPIX1", -10}, {"CRPIX2", -30}, {"LTV1", -14}, {"LTV2", -30}}));
  EXPECT_EQ(FitsAfter(kCropAndShrink, header).numbers, (Numbers{{"CRVAL1", 12},
                                                                {"CRPIX1", -4.75},
                                                                {"CRPIX2", -7.125},
                                                                {"CDELT1", 2},
                                                                {"CDELT2", 4},
                                                                {"LTV1", -6.75},
                                                                {"LTV2", -7.125},
                                                                {"LTM1_1", 0.5},
                                                                {"LTM2_2", 0.25}}));
  EXPECT_EQ(FitsAfter(kCrop, {{"EXPTIME", "30"}}).numbers, (Numbers{{"EXPTIME", 30}}));
}

TEST(CroppedFits, SectionsAreClippedOrDropped) {
  const FitsResult result = FitsAfter(kCrop, {{"DATASEC", "'[5:44,1:80]'"},
                                              {"TRIMSEC", "'[100:21,35:36]'"},
                                              {"BIASSEC", "'[91:100,1:80]'"},
                                              {"CCDSEC", "'[1:80,1:160]'"},
                                              {"DETSEC", "'[140:101,1:80]'"}});
  EXPECT_EQ(result.texts, (Texts{{"DATASEC", "'[1:34,1:20]'"},
                                 {"TRIMSEC", "'[40:11,5:6]'"},
                                 {"CCDSEC", "'[13:80,61:100]'"},
                                 {"DETSEC", "'[134:101,31:50]'"}}));
  EXPECT_THAT(result.warnings, ElementsAre(EndsWith("do not fit the result: BIASSEC")));
}

TEST(CroppedFits, ACornerMovesAndAPixelSizeStaysTrue) {
  const Texts header{
      {"CNPIX1", "700"}, {"YORGSUBF", "2"}, {"PIXSCALE", "0.5"}, {"BAYERPAT", "'RGGB'"}};
  const FitsResult cropped = FitsAfter(kCrop, header);
  EXPECT_EQ(cropped.numbers, (Numbers{{"CNPIX1", 710}, {"YORGSUBF", 32}, {"PIXSCALE", 0.5}}));
  EXPECT_THAT(cropped.warnings, IsEmpty());
  EXPECT_THAT(FitsAfter(kCropAndShrink, header).warnings,
              ElementsAre(EndsWith(": BAYERPAT, CNPIX1, PIXSCALE")));
  EXPECT_EQ(FitsAfter(kCropAndShrink, header).numbers, (Numbers{{"YORGSUBF", 8}}));
  const ImageChange odd{kScene, kCrop.to, {}, {{1, 3}}};
  EXPECT_THAT(FitsAfter(odd, header).warnings, ElementsAre(EndsWith(": BAYERPAT")));
}

TEST(CroppedFits, APlateSolutionGoesWholeWithAResize) {
  const Texts header{{"CNPIX1", "700"}, {"XPIXELSZ", "25"}, {"AMDX1", "67"},
                     {"PPO3", "9"},     {"PLTRAH", "14"},   {"PLTGRADE", "1"}};
  EXPECT_THAT(FitsAfter(kCrop, header).warnings, IsEmpty());
  const FitsResult shrunk = FitsAfter(kCropAndShrink, header);
  EXPECT_EQ(shrunk.numbers, (Numbers{{"PLTGRADE", 1}}));
  EXPECT_THAT(shrunk.warnings, ElementsAre(HasSubstr("dropped")));
}

std::vector<std::uint8_t> ExifOf(Directory first, const Directory& camera) {
  std::vector<std::uint8_t> exif(TagWriter::kHeaderBytes);
  TagWriter writer(exif, /*big=*/false);
  first[TIFFTAG_EXIFIFD] = writer.AddChild(camera);
  writer.AddPage(first);
  return exif;
}

// The tags of both of its directories.
Directory TagsOfExif(const std::vector<std::uint8_t>& exif) {
  TagReader reader(AsText(exif));
  Directory tags = reader.Read(reader.first());
  tags.merge(reader.Read(OffsetIn(tags, TIFFTAG_EXIFIFD)));
  return tags;
}

Tag Shorts(const std::vector<std::uint64_t>& values) { return Tag::Integers(TIFF_SHORT, values); }

TEST(CroppedPhotograph, ExifHasTheNewSizeAndTheSubjectWhereItIsLeft) {
  const Metadata photo{.exif = ExifOf({}, {{EXIFTAG_PIXELXDIMENSION, Shorts({100})},
                                           {EXIFTAG_PIXELYDIMENSION, Shorts({80})},
                                           {EXIFTAG_SUBJECTAREA, Shorts({30, 42, 10, 8})},
                                           {EXIFTAG_SUBJECTLOCATION, Shorts({50, 40})},
                                           {EXIFTAG_IMAGEUNIQUEID, Tag::Text("after them")}})};
  for (const Format format : {Format::kJpeg, Format::kPng, Format::kTiff, Format::kWebp}) {
    SCOPED_TRACE(Name(format));
    const Picture result = After(kCropAndShrink, photo, format);
    const Directory tags = TagsOfExif(result.metadata.exif);
    EXPECT_EQ(NumberIn(tags, EXIFTAG_PIXELXDIMENSION, 0), 20);
    EXPECT_EQ(NumberIn(tags, EXIFTAG_PIXELYDIMENSION, 0), 5);
    EXPECT_THAT(tags.at(EXIFTAG_SUBJECTAREA).Numbers(), ElementsAre(10, 3, 5, 2));
    EXPECT_FALSE(tags.contains(EXIFTAG_SUBJECTLOCATION));
    EXPECT_EQ(TextIn(tags, EXIFTAG_IMAGEUNIQUEID), "after them");
    EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("subject")));
  }
}

TEST(CroppedPhotograph, XmpHasTheNewSizeAndLosesItsRegionsOnlyToACrop) {
  const Metadata photo{
      .xmp =
          AsBytes(R"(<x tiff:ImageWidth="100"><mwg-rs:Regions a="b"><c/></mwg-rs:Regions></x>)")};
  const Picture cropped = After(kCrop, photo, Format::kPng);
  EXPECT_EQ(Samples(cropped.metadata.xmp), R"(<x tiff:ImageWidth="40"></x>)");
  EXPECT_THAT(cropped.warnings, ElementsAre(HasSubstr("faces")));
  const Picture resized =
      After({kScene, {30, 7}, {}, {{100.0 / 30}, {80.0 / 7}}}, photo, Format::kPng);
  EXPECT_THAT(Samples(resized.metadata.xmp), HasSubstr("Regions"));
  EXPECT_THAT(resized.warnings, IsEmpty());
}

TEST(CroppedPhotograph, XmpHasTheUprightSizeWhereThePictureIsTurned) {
  const Metadata photo{.xmp = AsBytes(R"(<x tiff:ImageWidth="100" tiff:ImageLength="80"/>)"),
                       .orientation = 6};
  EXPECT_EQ(Samples(After(kCrop, photo, Format::kPng).metadata.xmp),
            R"(<x tiff:ImageWidth="20" tiff:ImageLength="40"/>)");
}

TEST(GreyResult, LosesAColourProfileAndSaysWhy) {
  for (const Format format : {Format::kJpeg, Format::kPng, Format::kTiff}) {
    const Picture result = After(kToGrey, {.icc = MakeProfile(200)}, format);
    EXPECT_THAT(result.metadata.icc, IsEmpty());
    EXPECT_THAT(result.warnings,
                ElementsAre("the RGB colour profile was dropped: the result is grey"));
  }
  const Metadata inks{.icc = MakeProfile(200, "CMYK"), .layout = ChannelLayout{4}};
  EXPECT_THAT(After({{8, 6, 4}, {8, 6, 1}}, inks, Format::kJpeg).warnings,
              ElementsAre("the CMYK colour profile was dropped: the result is grey"));
  // WebP stores the grey as RGB, which the profile still describes.
  EXPECT_EQ(After(kToGrey, {.icc = MakeProfile(200)}, Format::kWebp).metadata.icc,
            MakeProfile(200));
}

TEST(GreyResult, ExifAndXmpNoLongerSpeakOfColours) {
  const Metadata photo{
      .exif = ExifOf({{TIFFTAG_BITSPERSAMPLE, Shorts({8, 8, 8})},
                      {TIFFTAG_SAMPLESPERPIXEL, Shorts({3})},
                      {TIFFTAG_ARTIST, Tag::Text("Ansel")}},
                     {{EXIFTAG_COMPONENTSCONFIGURATION, {TIFF_UNDEFINED, "\1\2\3\0"s}}}),
      .xmp = AsBytes(
          R"(<x photoshop:ColorMode="3" photoshop:ICCProfile="P3" tiff:SamplesPerPixel="3"/>)")};
  const Picture result = After(kToGrey, photo, Format::kJpeg);
  const Directory tags = TagsOfExif(result.metadata.exif);
  EXPECT_THAT(tags, ElementsAre(testing::Key(TIFFTAG_ARTIST), testing::Key(TIFFTAG_EXIFIFD)));
  EXPECT_EQ(TextIn(tags, TIFFTAG_ARTIST), "Ansel");
  EXPECT_EQ(Samples(result.metadata.xmp),
            R"(<x photoshop:ColorMode="1" tiff:SamplesPerPixel="1"/>)");
}

TEST(GreyResult, APngKeepsItsGammaButNoPrimaries) {
  const std::string gamma = PngChunk("gAMA", "\0\0\xB1\x8F"s);
  const Picture hdr = Read(MakePng(1, 8, 2, "rgb", gamma + PngChunk("cICP", "\x09\x10\0\1"s)));
  std::byte pixel{};
  const Encoded grey = Encode(
      std::array{ResultPage{{&pixel, {1, 1}}, hdr.metadata, {hdr.shape, {1, 1}}}}, {Format::kPng});
  EXPECT_THAT(Samples(grey.bytes), HasSubstr(gamma));
  EXPECT_THAT(Samples(grey.bytes), Not(HasSubstr("cICP")));
  EXPECT_THAT(grey.warnings, ElementsAre(HasSubstr("the result is grey")));
  EXPECT_THAT(Write(hdr, {Format::kPng}).file, HasSubstr("cICP"));
}

TEST(GreyResult, ATiffsOtherBandsKeepTheirKindsAndGdalItems) {
  const Metadata bands = TiffWith(
      {{TIFFTAG_EXTRASAMPLES, Shorts({EXTRASAMPLE_UNSPECIFIED, EXTRASAMPLE_UNASSALPHA})},
       {TIFFTAG_GDAL_METADATA,
        Tag::Text(R"(<G><Item name="SENSOR">a</Item><Item name="SCALE" sample="0">2</Item>)"
                  R"(<Item name="DESCRIPTION" sample="3">NIR</Item></G>)")}},
      ChannelLayout{3, true}, /*planar=*/true);
  const ImageChange change{{8, 6, 5}, {8, 6, 3}, {1, true}};
  const TiffResult result = TiffAfter(change, bands);
  EXPECT_THAT(result.Numbers(TIFFTAG_EXTRASAMPLES),
              ElementsAre(EXTRASAMPLE_UNSPECIFIED, EXTRASAMPLE_UNASSALPHA));
  EXPECT_EQ(TextIn(result.tags, TIFFTAG_GDAL_METADATA),
            R"(<G><Item name="SENSOR">a</Item><Item name="DESCRIPTION" sample="1">NIR</Item></G>)");
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("single bands")));
  const Picture picture = After(change, bands, Format::kTiff);
  EXPECT_EQ(picture.metadata.layout, change.layout);
  EXPECT_EQ(picture.pixels, Noise(change.to).pixels);

  const TiffResult alone = TiffAfter({{8, 6, 5}, {8, 6, 1}}, bands);
  EXPECT_FALSE(alone.tags.contains(TIFFTAG_EXTRASAMPLES));
  EXPECT_THAT(TextIn(alone.tags, TIFFTAG_GDAL_METADATA), Not(HasSubstr("sample=")));
}

TEST(GreyResult, AShapeLosesItsAxisOfSamples) {
  const auto after = [](const ImageChange& change, const std::string& text, bool planar) {
    return TiffAfter(change, Described(text, planar)).description();
  };
  EXPECT_EQ(after(kToGrey, R"({"shape": [1, 6, 8, 3], "axes": "TYXS"})", false),
            R"({"shape": [1, 6, 8], "axes": "TYX"})");
  EXPECT_EQ(after(kToGrey, R"({"shape": [3, 6, 8], "axes": "SYX"})", true),
            R"({"shape": [6, 8], "axes": "YX"})");
  EXPECT_EQ(after({{4, 4, 4}, {4, 4, 2}, {1, true}}, R"({"shape": [4, 4, 4]})", false),
            R"({"shape": [4, 4, 2]})");
}

TEST(GreyResult, OmeAndImageJCountTheSamplesThatAreLeft) {
  const auto ome = [](int channels, int samples) {
    return std::format(
        R"(<OME><Pixels SizeX="8" SizeY="6" SizeC="{}"><Channel SamplesPerPixel="{}"/></Pixels></OME>)",
        channels, samples);
  };
  EXPECT_EQ(TiffAfter(kToGrey, Described(ome(6, 3))).description(), ome(2, 1));
  const TiffResult split = TiffAfter(kToGrey, Described(ome(3, 1)));
  EXPECT_EQ(split.description(), "");
  EXPECT_THAT(split.warnings, ElementsAre(HasSubstr("description")));

  EXPECT_EQ(
      TiffAfter(kToGrey, Described("ImageJ=1\nimages=6\nchannels=3\nslices=2\n"), 2).description(),
      "ImageJ=1\nimages=2\nchannels=1\nslices=2\n");
  const std::string channels_as_pages = "ImageJ=1\nimages=3\nchannels=3\n";
  EXPECT_EQ(TiffAfter(kToGrey, Described(channels_as_pages), 3).description(), channels_as_pages);
}

TEST(GreyResult, AnArrayOrACubeLosesItsAxisOfChannels) {
  for (const Format format : {Format::kNpy, Format::kFits}) {
    const Picture result = After(kToGrey, {.channel_axes = {3}}, format);
    EXPECT_EQ(result.shape, kToGrey.to);
    EXPECT_THAT(result.metadata.channel_axes, IsEmpty());
  }
  const FitsResult cube =
      FitsAfter(kToGrey, {{"WCSAXES", "3"}, {"CRPIX1", "4"}, {"CRVAL3", "5"}, {"PC1_3", "0"}});
  EXPECT_EQ(cube.numbers, (Numbers{{"CRPIX1", 4}}));
  EXPECT_THAT(cube.warnings, ElementsAre(EndsWith(": CRVAL3, PC1_3, WCSAXES")));
}

TEST(Orientation, IsProbedInEveryFormatThatHoldsExif) {
  for (const Format format : kFormats) {
    for (int orientation = 1; orientation <= 8; ++orientation) {
      Picture picture = Noise(HeldBy(format, {8, 6, 3}));
      picture.metadata = {.exif = MakeExif(orientation), .orientation = orientation};
      EXPECT_EQ(ProbePage(Write(picture, {format}).file).orientation,
                OutputOf(format).orientation ? orientation : 1)
          << Name(format);
    }
  }
}

TEST(Orientation, IsThatOfTheExifWhichIsKept) {
  const auto expect = [](const std::string& file, int orientation) {
    EXPECT_EQ(ProbePage(file).orientation, orientation);
    EXPECT_EQ(ExifOrientation(Read(file).metadata.exif), orientation);
  };
  const std::string label(kExifLabel);
  const std::string exif = Samples(MakeExif(6));
  expect(MakePng(1, 8, 0, "a", PngChunk("eXIf", label + exif)), 6);
  std::string damaged = PngChunk("eXIf", exif);
  ++damaged.back();
  expect(MakePng(1, 8, 0, "a", damaged), 1);

  const auto jpeg_with = [](const std::string& segments) {
    return MakeJpeg(Noise({8, 8, 3}), JpegKind::kBaseline).insert(2, segments);
  };
  const auto segment = [](char marker, const std::string& data) {
    return "\xFF"s + marker + '\0' + LittleEndian(data.size() + 2, 1) + data;
  };
  expect(jpeg_with(segment('\xE1', label) + segment('\xE1', label + exif)), 6);
  expect(jpeg_with(segment('\xE2', label + exif)), 1);
}

}  // namespace
}  // namespace sluice::codecs
