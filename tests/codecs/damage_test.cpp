#include <tiffio.h>

#include <random>

#include "common/base/names.h"
#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

constexpr std::array kJpegKinds{JpegKind::kBaseline, JpegKind::kProgressive,
                                JpegKind::kScanPerComponent, JpegKind::kRestarts};

std::map<std::string, std::string> SoundFiles() {
  std::map<std::string, std::string> files;
  for (const Format format : kFormats) {
    for (const int channels : {1, 3, 4}) {
      Picture picture = Noise(HeldBy(format, {19, 17, channels}));
      if (channels == 3) picture.metadata = {.exif = MakeExif(1), .icc = MakeProfile(200)};
      picture.metadata.lossless = channels == 1;
      files[Name(format) + " of " + std::to_string(channels)] = Write(picture, {format}).file;
    }
  }
  files["progressive jpg"] = MakeJpeg(Noise({19, 17, 3}), JpegKind::kProgressive);
  files["run-length bmp"] = MakeBmp(4, 8, 1, "aaa.bgr.", Samples({2, 0, 2, 1, 0, 1}));
  files["text pnm"] = "P2 2 2 255\n10 20\n30 140\n";
  files["tiled tif"] = MakeTiff({{.tags = {{TIFFTAG_TILEWIDTH, 16}, {TIFFTAG_TILELENGTH, 16}},
                                  .blocks = {Noise({16, 16}).pixels}}});
  return files;
}

// Also holds the libraries to silence: a server's log is no place for their complaints.
class Damage : public testing::Test {
  void SetUp() override { testing::internal::CaptureStderr(); }
  void TearDown() override { EXPECT_EQ(testing::internal::GetCapturedStderr(), ""); }
};

// Padding and end markers hold no samples, and a text's last number may be taken with a warning.
std::size_t BytesThatMayBeCut(const std::string& name, const Shape& shape) {
  if (name.starts_with("fits")) return 2880 - shape.bytes();
  if (name.starts_with("bmp")) return -shape.row_bytes() % 4;
  if (name == "text pnm") return 3;
  return name == "run-length bmp" ? 2 : 0;
}

TEST_F(Damage, AFileCutAtAnyLengthIsRefusedUnlessItsPictureIsWhole) {
  for (const auto& [name, file] : SoundFiles()) {
    const Picture whole = Read(file);
    const std::size_t needed = file.size() - BytesThatMayBeCut(name, whole.shape);
    const Picture bare = Read(file.substr(0, needed));
    EXPECT_TRUE(bare.pixels == whole.pixels || !bare.warnings.empty()) << name;
    // These may lose their end markers, checksums and metadata, whose lengths vary.
    const bool has_a_tail = name.find("jpg") != std::string::npos || name.starts_with("png") ||
                            name.starts_with("webp");
    for (std::size_t length = 0; length < needed; ++length) {
      std::string pixels;
      const Status status = Outcome([&] { pixels = Read(file.substr(0, length)).pixels; });
      if (status.ok() && has_a_tail) {
        ASSERT_EQ(pixels, whole.pixels) << name << " cut to " << length;
        continue;
      }
      const bool lost_signature = length < 18 && status.reason == Reason::kNotAnImage;
      ASSERT_TRUE(status.reason == Reason::kCorruptFile || lost_signature)
          << name << " cut to " << length << " of " << file.size() << ": " << status.message;
    }
  }
}

TEST_F(Damage, HalfAFileIsCalledCutShort) {
  for (const Format format : kFormats) {
    const std::string file = Write(Noise(HeldBy(format, {64, 64, 3})), {format}).file;
    EXPECT_TRUE(IsRefused(file.substr(0, file.size() / 2), Reason::kCorruptFile, "cut short"));
  }
}

TEST_F(Damage, ACutJpegIsRefusedEvenWithItsEndMarker) {
  for (const JpegKind kind : kJpegKinds) {
    const std::string file = MakeJpeg(Noise({32, 32, 3}), kind);
    ASSERT_NO_THROW(Read(file));
    for (std::size_t length = 3; length < file.size() - 2; ++length) {
      ASSERT_TRUE(IsRefused(file.substr(0, length) + "\xFF\xD9", Reason::kCorruptFile, "JPEG"))
          << "kind " << static_cast<int>(kind) << " cut to " << length << " of " << file.size();
    }
  }
}

TEST_F(Damage, SpoiltCompressedPixelsAreRefused) {
  for (const Format format : {Format::kPng, Format::kTiff}) {
    std::string file = Write(Noise({64, 64, 3}), {format}).file;
    file.replace(file.size() / 2, 8, "spoilt!!");
    EXPECT_TRUE(IsRefused(file, Reason::kCorruptFile, "corrupt"));
  }
}

TEST_F(Damage, ChangedBytesGiveAPictureOrARefusal) {
  for (const auto& [name, sound] : SoundFiles()) {
    std::mt19937 random(sound.size());
    for (int round = 0; round < 400; ++round) {
      std::string file = sound;
      for (int change = 0; change <= round % 3; ++change) {
        file[random() % file.size()] = static_cast<char>(random());
      }
      // What was read must also be fit to write, whatever became of its metadata.
      const Status status = Outcome([&] {
        const Picture picture = Read(file);
        if (picture.shape.pixels() < 10'000) Write(picture, {kFormats.at(round % kFormats.size())});
      });
      ASSERT_NE(status.reason, Reason::kInternal)
          << name << ", round " << round << ": " << status.message;
    }
  }
}

}  // namespace
}  // namespace sluice::codecs
