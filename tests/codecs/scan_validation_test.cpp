// A GPU decodes whatever it is given, so a file may pass validation only if libjpeg would take it.

#include <random>

#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

const std::string kEndOfImage = "\xFF\xD9";

std::optional<std::size_t> ValidateWith(const std::string& file, const SegmentWalker& walk) {
  std::optional<ValidatedJpeg> validated;
  Outcome([&] { validated = ValidateJpeg(std::as_bytes(std::span(file)), walk); });
  return validated ? std::optional(validated->file.size()) : std::nullopt;
}

// The bytes that are vouched for, which must be the same without the segments' runs.
std::optional<std::size_t> Validate(const std::string& file) {
  const std::optional<std::size_t> bytes = ValidateWith(file, WalkOnCpu);
  EXPECT_EQ(bytes, ValidateWith(file, [](const auto&...) { return std::vector<McuRun>(); }));
  return bytes;
}

std::vector<std::string> PlainFiles() {
  Picture flat{{100, 60, 3}, std::string(std::size_t{100} * 60 * 3, 'x')};
  return {MakeJpeg(Noise({99, 75, 3}), JpegKind::kBaseline),
          MakeJpeg(Noise({67, 50, 3}), JpegKind::kRestarts),
          MakeJpeg(Noise({1, 1, 3}), JpegKind::kBaseline), MakeJpeg(flat, JpegKind::kBaseline),
          // Its blocks end on their last coefficient, without a symbol for the end.
          Write(Noise({33, 17, 1}), {Format::kJpeg, 100}).file,
          Write(Noise({48, 48, 3}), {Format::kJpeg, 5}).file};
}

TEST(ScanValidation, PassesWholeFilesUpToTheirEnd) {
  for (const std::string& file : PlainFiles()) {
    EXPECT_TRUE(Probe(std::as_bytes(std::span(file))).device_decodable);
    EXPECT_EQ(Validate(file), file.size());
    EXPECT_EQ(Validate(file + "a video"), file.size());
  }
}

TEST(ScanValidation, NearlyEveryRunStartsWhereTheLastEnded) {
  std::vector<McuRun> runs;
  const auto keep = [&](const auto&... scan) { return runs = WalkOnCpu(scan...); };
  ASSERT_TRUE(ValidateWith(MakeJpeg(Noise({512, 512, 3}), JpegKind::kBaseline), keep));
  ASSERT_GT(runs.size(), 200);
  std::size_t joined = 0;
  for (std::size_t i = 1; i < runs.size(); ++i) {
    joined += runs[i].from == runs[i - 1].to && runs[i].mcus > 0 ? 1 : 0;
  }
  EXPECT_GT(joined, runs.size() * 8 / 10);
}

TEST(ScanValidation, LeavesOtherKindsToTheCpu) {
  for (const std::string& file : {MakeJpeg(Noise({40, 40, 3}), JpegKind::kProgressive),
                                  MakeJpeg(Noise({40, 40, 3}), JpegKind::kScanPerComponent),
                                  MakeJpeg(Noise({40, 40, 4}), JpegKind::kBaseline),
                                  MakeJpeg(Noise({40, 40, 4}), JpegKind::kYcck)}) {
    EXPECT_FALSE(Probe(std::as_bytes(std::span(file))).device_decodable);
    EXPECT_EQ(Validate(file), std::nullopt);
  }
}

TEST(ScanValidation, PassesNoFileThatIsCutAnywhere) {
  for (const std::string& file : PlainFiles()) {
    for (std::size_t size = 0; size + kEndOfImage.size() < file.size(); size += 1 + size % 3) {
      ASSERT_EQ(Validate(file.substr(0, size)), std::nullopt) << size;
      ASSERT_EQ(Validate(file.substr(0, size) + kEndOfImage), std::nullopt) << size;
    }
    EXPECT_EQ(Validate(file.substr(0, file.size() - 3) + kEndOfImage), std::nullopt);
  }
}

TEST(ScanValidation, PassesNoDamagedFileThatTheCpuRefuses) {
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed): to be repeatable
  int passed = 0;
  int refused = 0;
  for (const std::string& file : PlainFiles()) {
    for (int trial = 0; trial < 600; ++trial) {
      std::string damaged = file;
      const std::size_t at = random() % file.size();
      if (trial % 2 == 0) {
        damaged[at] = static_cast<char>(random());
      } else {
        damaged.erase(at, 1 + random() % 40);
      }
      if (!Validate(damaged)) {
        ++refused;
        continue;
      }
      ++passed;
      ASSERT_EQ(Outcome([&] { Read(damaged); }).message, "") << "trial " << trial << " at " << at;
    }
  }
  EXPECT_GT(passed, 100);
  EXPECT_GT(refused, 1000);
}

TEST(ScanValidation, GivesTheMetadataThatDecodingDoes) {
  Picture picture = Noise({16, 16, 3});
  picture.metadata = {.exif = MakeExif(6), .icc = MakeProfile(100'000), .orientation = 6};
  const std::string file = Write(picture, {Format::kJpeg}).file;
  const Metadata validated = ValidateJpeg(std::as_bytes(std::span(file)), WalkOnCpu)
                                 .value_or(ValidatedJpeg{})
                                 .decoded.metadata;
  EXPECT_EQ(validated.exif, picture.metadata.exif);
  EXPECT_EQ(validated.icc, picture.metadata.icc);
  EXPECT_EQ(validated.orientation, 6);
}

}  // namespace
}  // namespace sluice::codecs
