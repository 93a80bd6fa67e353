// JPEG on a device, which gives libjpeg's very pixels and coefficients.

#include "tests/codecs/device/pictures.h"
#include "tests/codecs/device/support.h"
#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

using DeviceJpeg = DeviceTest;

constexpr std::array kSubsamplings{Subsampling::k420, Subsampling::k422, Subsampling::k444};

// Their sides leave every kind of remainder in an MCU.
std::vector<HostPages> MixedPictures() {
  std::vector<HostPages> images;
  images.reserve(37);
  for (int i = 0; i < 36; ++i) {
    images.push_back(Draw(kContents.at(i % 5), {5 + i * 7, 1 + i * 11 % 90, i % 6 == 5 ? 1 : 3}));
  }
  images.push_back(Draw(Content::kPhotograph, {700, 500, 3}));
  return images;
}

std::string ByLibjpeg(const HostPages& image, JpegKind kind) {
  return MakeJpeg({image.shapes.front(), image.pixels.front()}, kind);
}

TEST_F(DeviceJpeg, DecodesAsLibjpegDoes) {
  for (const Subsampling subsampling : kSubsamplings) {
    std::vector<std::string> files;
    for (const HostPages& image : MixedPictures()) {
      const int quality = 100 - static_cast<int>(files.size()) * 13 % 100;
      files.push_back(EncodeOnCpu(
          image, {.format = Format::kJpeg, .quality = quality, .subsampling = subsampling}));
    }
    ExpectDecodedAsByCpu(files);
  }
}

TEST_F(DeviceJpeg, DecodesRestartsFlatAreasAndWhatFollowsTheFile) {
  std::vector<std::string> files;
  for (const Content content : kContents) {
    const HostPages image = Draw(content, {803, 601, 3});
    files.push_back(ByLibjpeg(image, JpegKind::kRestarts));
    files.push_back(ByLibjpeg(image, JpegKind::kBaseline) + "a video");
  }
  ExpectDecodedAsByCpu(files);
}

TEST_F(DeviceJpeg, LeavesOtherKindsToTheCpu) {
  const HostPages colour = Draw(Content::kNoise, {40, 40, 3});
  const HostPages inks = Draw(Content::kNoise, {40, 40, 4});
  const std::vector files{ByLibjpeg(colour, JpegKind::kProgressive),
                          ByLibjpeg(colour, JpegKind::kScanPerComponent),
                          ByLibjpeg(inks, JpegKind::kBaseline), ByLibjpeg(inks, JpegKind::kYcck)};
  for (const auto& decoded : device().Decode(files)) EXPECT_FALSE(decoded);
}

TEST_F(DeviceJpeg, TakesNoFileThatIsCutAnywhere) {
  const std::string end = "\xFF\xD9";
  for (const JpegKind kind : {JpegKind::kBaseline, JpegKind::kRestarts}) {
    const std::string file = ByLibjpeg(Draw(Content::kNoise, {51, 35, 3}), kind);
    std::vector<std::string> cut{file.substr(0, file.size() - 3) + end};
    for (std::size_t size = 0; size + end.size() < file.size(); size += 1 + size % 5) {
      cut.push_back(file.substr(0, size));
      cut.push_back(file.substr(0, size) + end);
    }
    for (const auto& decoded : device().Decode(cut)) ASSERT_FALSE(decoded);
  }
}

TEST_F(DeviceJpeg, WritesLibjpegsBaselineFile) {
  std::vector<HostPages> images = MixedPictures();
  images.back().metadata.front() = {
      .exif = MakeExif(6), .icc = MakeProfile(100'000), .orientation = 6};
  for (const Subsampling subsampling : kSubsamplings) {
    for (const int quality : {3, 75, 90}) {
      const EncodeOptions options{
          .format = Format::kJpeg, .quality = quality, .subsampling = subsampling};
      const std::vector<std::string> files = EncodeAll(images, options, 3000);
      for (std::size_t i = 0; i < files.size(); ++i) {
        ASSERT_TRUE(files[i] == EncodeOnCpu(images[i], options)) << i << " at " << quality;
      }
      ExpectDecodedAsByCpu({files.back()});
    }
  }
}

TEST_F(DeviceJpeg, WritesProgressiveFilesOfTheSamePixels) {
  const std::vector<HostPages> images = MixedPictures();
  for (const Subsampling subsampling : kSubsamplings) {
    const EncodeOptions options{
        .format = Format::kJpeg, .quality = 80, .subsampling = subsampling, .progressive = true};
    const std::vector<std::string> files = EncodeAll(images, options);
    for (std::size_t i = 0; i < files.size(); ++i) {
      EXPECT_THAT(files[i], testing::HasSubstr("\xFF\xC2"));
      ASSERT_TRUE(AreAlike(DecodeOnCpu(files[i]), DecodeOnCpu(EncodeOnCpu(images[i], options))))
          << i;
    }
    EXPECT_LT(files.back().size(), 1.05 * EncodeOnCpu(images.back(), options).size());
  }
}

TEST_F(DeviceJpeg, LeavesAScanThatOutgrowsItsBufferToTheCpu) {
  const std::vector images{Draw(Content::kNoise, {64, 64, 1}), Draw(Content::kFlat, {64, 64, 1})};
  const EncodeOptions options{.format = Format::kJpeg, .quality = 100};
  const std::vector<std::optional<std::string>> files = device().Encode(images, options);
  EXPECT_FALSE(files[0]);
  EXPECT_EQ(files[1], EncodeOnCpu(images[1], options));
}

}  // namespace
}  // namespace sluice::codecs
