// Holds every row of the table of formats to what its codec does.

#include <set>

#include "codecs/metadata/icc.h"
#include "common/base/fields.h"
#include "common/base/names.h"
#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

TEST(Table, EveryNameAndExtensionLeadsToItsOwnRow) {
  std::set<std::string_view> names;
  for (const FormatInfo* row : AllFormats()) {
    SCOPED_TRACE(row->title);
    EXPECT_TRUE(names.insert(row->name).second);
    for (const auto name : row->other_names) EXPECT_TRUE(names.insert(name).second) << name;
    for (const auto extension : row->extensions) {
      EXPECT_EQ(FormatOfExtension(extension), row) << extension;
      EXPECT_EQ(UnreadKindOfExtension(extension), std::nullopt) << extension;
    }
    EXPECT_NO_THROW(OutputOf(row->default_output));
    if (row->output == nullptr) continue;
    EXPECT_EQ(row->default_output, row->output->format);
    EXPECT_EQ(Name(row->output->format), row->name);
    EXPECT_EQ(Parse<Format>(row->name), row->output->format);
    for (const auto name : row->other_names) EXPECT_EQ(Parse<Format>(name), row->output->format);
  }
}

TEST(Table, NoSignatureMatchesTextThatBeginsWithAFormatsName) {
  for (const FormatInfo* row : AllFormats()) {
    const std::string text = std::string(row->title) + " files are in the other folder, by date\n";
    EXPECT_EQ(FormatOfContent(std::as_bytes(std::span(text))), nullptr) << text;
  }
}

TEST(Table, AFormatFromALaterReleaseIsUnknown) {
  const auto later = static_cast<Format>(1000);
  EXPECT_EQ(Name(later), "unknown");
  EXPECT_TRUE(Fails([&] { InfoOf(later); }, Reason::kBadOption, "1000"));
}

TEST(Table, ARefusalSuggestsTheSettingsThatWouldDo) {
  const auto refusal = [](Format format, const Shape& shape) {
    return Outcome([&] { CheckFormatHolds(format, shape, ChannelLayout::Usual(shape.channels)); });
  };
  using Suggestions = std::vector<Suggestion>;
  const Status type = refusal(Format::kJpeg, {1, 1, 1, SampleType::kI16});
  EXPECT_EQ(type.message, "JPEG cannot hold i16 samples");
  EXPECT_EQ(type.field, fields::kFormat);
  EXPECT_EQ(type.suggestions,
            (Suggestions{{fields::kOutputType, {"u8"}}, {fields::kFormat, {"tif"}}}));
  EXPECT_EQ(refusal(Format::kWebp, {20'000, 1}).suggestions,
            (Suggestions{{fields::kFormat, {"png", "tif"}}}));
  EXPECT_EQ(refusal(Format::kPng, {1, 1, 5}).suggestions,
            (Suggestions{{fields::kFormat, {"tif"}}}));
  EXPECT_EQ(Outcome([] { CheckFormatHoldsPages(Format::kRaw, 2); }).suggestions,
            (Suggestions{{fields::kFormat, {"tif"}}}));
}

TEST(Table, TheLayoutDecidesWhetherFourChannelsAreHeld) {
  const auto holds = [](Format format, const ChannelLayout& layout) {
    return Outcome([&] { CheckFormatHolds(format, {1, 1, 4}, layout); }).ok();
  };
  EXPECT_TRUE(holds(Format::kPng, {3, true}));
  EXPECT_FALSE(holds(Format::kPng, {3, false}));
  EXPECT_FALSE(holds(Format::kPng, {4, false}));
  EXPECT_TRUE(holds(Format::kJpeg, {4, false}));
}

class WrittenRow : public testing::TestWithParam<Format> {
 protected:
  // Whether such a picture can be written, and is read back with the same shape.
  static bool ShapeSurvives(Shape shape, const ChannelLayout& layout) {
    if (shape.type == SampleType::kU8) shape = HeldBy(GetParam(), shape);
    Picture picture = Noise(shape);
    // Noise has NaNs, for which a JPEG XL takes f32.
    if (shape.type == SampleType::kF16) std::ranges::fill(picture.pixels, '\x38');
    picture.metadata.layout = layout;
    std::string file;
    if (!Outcome([&] { file = Write(picture, {GetParam()}).file; }).ok()) return false;
    const ProbeOptions as_stored{.keep_cmyk = true, .keep_type = true};
    return Probe(std::as_bytes(std::span(file)), as_stored).pages.front().shape == shape;
  }

  static Picture Plain() { return Noise(HeldBy(GetParam(), {8, 8, 3})); }

  static Picture RoundTrip(const Metadata& metadata) {
    Picture picture = Plain();
    picture.metadata = metadata;
    return Read(Write(picture, {GetParam()}).file);
  }

  const FormatInfo& row = InfoOf(GetParam());
  const OutputInfo& output = OutputOf(GetParam());
};

TEST_P(WrittenRow, ItsFilesHaveItsSignatureAndItsNameIsAnExtension) {
  const std::string file = Write(Plain(), {GetParam()}).file;
  EXPECT_EQ(Probe(std::as_bytes(std::span(file))).format, &row);
  EXPECT_EQ(FormatOfExtension("." + std::string(row.name)), &row);
  if (!output.f32_name.empty()) {
    EXPECT_EQ(FormatOfExtension("." + std::string(output.f32_name)), &row);
  }
}

TEST_P(WrittenRow, HoldsTheSamplesAndChannelsThatItClaims) {
  for (const SampleType type : output.types) {
    EXPECT_TRUE(ShapeSurvives({8, 8, 3, type}, {3})) << Name(type);
  }
  EXPECT_EQ(ShapeSurvives({8, 8, 1}, {1}), output.grey);
  EXPECT_EQ(ShapeSurvives({8, 8, 4}, {3, true}), output.alpha);
  EXPECT_EQ(ShapeSurvives({8, 8, 7}, {1}), output.extra_channels);
  if (output.cmyk) {
    EXPECT_TRUE(ShapeSurvives({8, 8, 4}, {4}));
  }
  if (output.max_side != kUnlimited) {
    EXPECT_TRUE(ShapeSurvives({static_cast<int>(output.max_side), 1, 3}, {3}));
  }
}

TEST_P(WrittenRow, IsLossyOnlyIfItSaysSo) {
  EXPECT_EQ(RoundTrip({}).pixels != Plain().pixels, output.lossy);
}

TEST_P(WrittenRow, HoldsTheMetadataThatItClaims) {
  const Metadata back = RoundTrip({.exif = MakeExif(3),
                                   .icc = AdobeRgbProfile(),
                                   .xmp = {'<', 'x', '/', '>'},
                                   .orientation = 3,
                                   .lossless = true,
                                   .resolution = Resolution{300, 300},
                                   .nodata = 7})
                            .metadata;
  EXPECT_EQ(!back.exif.empty(), output.max_exif_bytes > 0);
  EXPECT_EQ(back.icc == AdobeRgbProfile(), output.max_icc_bytes > 0);
  EXPECT_EQ(!back.xmp.empty(), output.max_xmp_bytes > 0);
  EXPECT_EQ(back.resolution.has_value(), output.resolution);
  EXPECT_EQ(back.nodata == 7, output.states_nodata);
}

TEST_P(WrittenRow, HoldsAnAnimationOnlyIfItSaysSo) {
  std::array pictures{Plain(), Plain()};
  std::ranges::reverse(pictures[1].pixels);  // A writer may merge equal frames.
  std::vector<Page> frames;
  frames.reserve(pictures.size());
  for (Picture& picture : pictures) {
    frames.push_back({{reinterpret_cast<std::byte*>(picture.pixels.data()), picture.shape},
                      {.timing = FrameTiming{40, 2}}});
  }
  Encoded encoded;
  const bool written = Outcome([&] { encoded = Encode(Unchanged(frames), {GetParam()}); }).ok();
  ASSERT_EQ(written, output.animation || output.pages);
  if (!written) return;
  EXPECT_EQ(Probe(encoded.file(), {.all_frames = true}).pages.back().frame, output.animation);
  EXPECT_EQ(encoded.warnings.empty(), output.animation);
}

INSTANTIATE_TEST_SUITE_P(Table, WrittenRow, testing::ValuesIn(kFormats),
                         [](const auto& format) { return Name(format.param); });

}  // namespace
}  // namespace sluice::codecs
