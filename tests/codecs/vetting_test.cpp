// A GPU decodes whatever it is given, so a file may pass vetting only if libjpeg would take it.

#include <random>

#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

const std::string kEndOfImage = "\xFF\xD9";

std::optional<std::size_t> VetWith(const std::string& file, const StretchWalker& walk) {
  std::optional<VettedJpeg> vetted;
  Outcome([&] { vetted = VetJpeg(std::as_bytes(std::span(file)), walk); });
  return vetted ? std::optional(vetted->file.size()) : std::nullopt;
}

// The bytes that are vouched for, which must be the same without any shortcut.
std::optional<std::size_t> Vet(const std::string& file) {
  const std::optional<std::size_t> bytes = VetWith(file, WalkOnCpu);
  EXPECT_EQ(bytes, VetWith(file, [](const auto&...) { return std::vector<Shortcut>(); }));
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

TEST(Vetting, PassesWholeFilesUpToTheirEnd) {
  for (const std::string& file : PlainFiles()) {
    EXPECT_TRUE(Probe(std::as_bytes(std::span(file))).device_decodable);
    EXPECT_EQ(Vet(file), file.size());
    EXPECT_EQ(Vet(file + "a video"), file.size());
  }
}

TEST(Vetting, NearlyEveryShortcutStartsWhereTheLastEnded) {
  std::vector<Shortcut> shortcuts;
  const auto keep = [&](const auto&... scan) { return shortcuts = WalkOnCpu(scan...); };
  ASSERT_TRUE(VetWith(MakeJpeg(Noise({512, 512, 3}), JpegKind::kBaseline), keep));
  ASSERT_GT(shortcuts.size(), 200);
  std::size_t joined = 0;
  for (std::size_t i = 1; i < shortcuts.size(); ++i) {
    joined += shortcuts[i].from == shortcuts[i - 1].to && shortcuts[i].units > 0 ? 1 : 0;
  }
  EXPECT_GT(joined, shortcuts.size() * 8 / 10);
}

TEST(Vetting, LeavesOtherKindsToTheCpu) {
  for (const std::string& file : {MakeJpeg(Noise({40, 40, 3}), JpegKind::kProgressive),
                                  MakeJpeg(Noise({40, 40, 3}), JpegKind::kScanPerComponent),
                                  MakeJpeg(Noise({40, 40, 4}), JpegKind::kBaseline),
                                  MakeJpeg(Noise({40, 40, 4}), JpegKind::kYcck)}) {
    EXPECT_FALSE(Probe(std::as_bytes(std::span(file))).device_decodable);
    EXPECT_EQ(Vet(file), std::nullopt);
  }
}

TEST(Vetting, PassesNoFileThatIsCutAnywhere) {
  for (const std::string& file : PlainFiles()) {
    for (std::size_t size = 0; size + kEndOfImage.size() < file.size(); size += 1 + size % 3) {
      ASSERT_EQ(Vet(file.substr(0, size)), std::nullopt) << size;
      ASSERT_EQ(Vet(file.substr(0, size) + kEndOfImage), std::nullopt) << size;
    }
    EXPECT_EQ(Vet(file.substr(0, file.size() - 3) + kEndOfImage), std::nullopt);
  }
}

TEST(Vetting, PassesNoDamagedFileThatTheCpuRefuses) {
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
      if (!Vet(damaged)) {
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

TEST(Vetting, GivesTheMetadataThatDecodingDoes) {
  Picture picture = Noise({16, 16, 3});
  picture.metadata = {.exif = MakeExif(6), .icc = MakeProfile(100'000), .orientation = 6};
  const std::string file = Write(picture, {Format::kJpeg}).file;
  const Metadata vetted =
      VetJpeg(std::as_bytes(std::span(file)), WalkOnCpu).value_or(VettedJpeg{}).decoded.metadata;
  EXPECT_EQ(vetted.exif, picture.metadata.exif);
  EXPECT_EQ(vetted.icc, picture.metadata.icc);
  EXPECT_EQ(vetted.orientation, 6);
}

}  // namespace
}  // namespace sluice::codecs
