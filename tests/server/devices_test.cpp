// The pipeline with two devices that code JPEG.

#include <gmock/gmock.h>

#include "kernels/cpu/cpu_backend.h"
#include "tests/server/fake_jpeg.h"
#include "tests/server/stream.h"

namespace sluice::server {
namespace {

using File = std::vector<std::uint8_t>;
constexpr int kWidth = 600;
constexpr int kHeight = 512;
constexpr int kOnCpu = -1;
constexpr std::size_t kDeviceBytes = 8 * kMiB;

File FlatFile(int level, int width = kWidth, Format format = Format::kJpeg,
              const codecs::Metadata& metadata = {}) {
  const Shape shape{width, kHeight, 3};
  std::vector pixels(shape.bytes(), static_cast<std::byte>(level));
  const codecs::ResultPage page{{pixels.data(), shape}, metadata, {shape, shape, {.colours = 3}}};
  return codecs::Encode({&page, 1}, {format}).bytes;
}

// The level of a result that is flat.
int LevelOf(const Job& job) {
  EXPECT_EQ(job.report.status.message, "");
  const codecs::FileInfo info = codecs::Probe(job.result);
  std::vector<std::byte> pixels(info.pages.front().shape.bytes());
  codecs::Page page{{pixels.data(), info.pages.front().shape}};
  codecs::Decode(job.result, info, {&page, 1});
  EXPECT_EQ(std::ranges::min(pixels), std::ranges::max(pixels));
  return std::to_integer<int>(pixels.front());
}

// Where the stage was finished.
int DeviceOf(const Job& job, Stage stage) {
  int device = kOnCpu;
  for (const Span& span : job.report.spans) {
    if (span.stage == stage) device = span.device.value_or(kOnCpu);
  }
  return device;
}

class DevicesTest : public testing::Test {
 protected:
  void TearDown() override { RunDecoders(); }

  std::vector<Processor> MakeProcessors() {
    std::vector<Processor> processors;
    for (int device = 0; device < 2; ++device) {
      auto jpeg = std::make_unique<FakeJpeg>(device);
      jpegs.push_back(jpeg.get());
      processors.push_back({MakeCpuBackend(std::make_shared<Cores>(1)), std::move(jpeg)});
    }
    return processors;
  }

  void RunDecoders() {
    for (FakeJpeg* jpeg : jpegs) jpeg->allowed.release(1000);
  }

  JobPtr Filter(const File& file, RecipeOverride recipe = {}) {
    RunDecoders();
    EXPECT_TRUE(stream->SendFile(file, 0, std::move(recipe)));
    return stream->Result();
  }

  std::vector<FakeJpeg*> jpegs;
  Pipeline pipeline{
      MakeProcessors(),
      std::make_shared<Cores>(2),
      {.engine = {.device_bytes = kDeviceBytes}, .codec_threads = 1, .pool_bytes = 64 * kMiB}};
  std::shared_ptr<Stream> stream = Stream::Open(pipeline);
};

TEST_F(DevicesTest, AJpegStaysOnItsDeviceAndKeepsItsMetadata) {
  const codecs::Metadata metadata{.xmp = {'<', 'x', '>'}};
  const JobPtr job = Filter(FlatFile(40, kWidth, Format::kJpeg, metadata));
  EXPECT_EQ(LevelOf(*job), 40);
  EXPECT_EQ(DeviceOf(*job, Stage::kDecode), 0);
  EXPECT_EQ(DeviceOf(*job, Stage::kEncode), 0);
  EXPECT_FALSE(std::ranges::search(job->result, std::as_bytes(std::span(metadata.xmp))).empty());
}

TEST_F(DevicesTest, EitherSideAloneMayBeAJpeg) {
  const JobPtr from_png =
      Filter(FlatFile(50, kWidth, Format::kPng), {.encoding = {{Format::kJpeg}}});
  EXPECT_EQ(LevelOf(*from_png), 50);
  EXPECT_EQ(DeviceOf(*from_png, Stage::kDecode), kOnCpu);
  EXPECT_EQ(DeviceOf(*from_png, Stage::kEncode), 0);
  const JobPtr to_png = Filter(FlatFile(60), {.encoding = {{Format::kPng}}});
  EXPECT_EQ(LevelOf(*to_png), 60);
  EXPECT_EQ(DeviceOf(*to_png, Stage::kDecode), 0);
  EXPECT_EQ(DeviceOf(*to_png, Stage::kEncode), kOnCpu);
}

TEST_F(DevicesTest, WorkGoesToTheDeviceWithTheLeast) {
  // The first device is held up with one image, so the second gets all that follow one by one.
  jpegs[1]->allowed.release(3);
  ASSERT_TRUE(stream->SendFile(FlatFile(1)));
  for (int level = 2; level <= 4; ++level) {
    ASSERT_TRUE(stream->SendFile(FlatFile(level)));
    const JobPtr job = stream->Result();
    EXPECT_EQ(LevelOf(*job), level);
    EXPECT_EQ(DeviceOf(*job, Stage::kDecode), 1);
  }
  RunDecoders();
  EXPECT_EQ(DeviceOf(*stream->Result(), Stage::kEncode), 0);
  EXPECT_EQ(pipeline.Describe().devices.size(), 2);
}

TEST_F(DevicesTest, WhatADeviceRefusesGoesToTheCpuAlone) {
  const std::vector widths{kWidth,
                           kWidth,
                           kWidth,
                           kWidth,
                           FakeJpeg::kUndecodableWidth,
                           kWidth,
                           FakeJpeg::kUnencodableWidth,
                           kWidth};
  for (int id = 0; id < std::ssize(widths); ++id) {
    ASSERT_TRUE(stream->SendFile(FlatFile(10 * id, widths[id]), id));
    if (id < 2) {
      ASSERT_TRUE(jpegs[id]->started.try_acquire_for(kPatience));
    }
  }
  // Behind them in the codec's line, so they all wait for the decoders by the time that it is back.
  ASSERT_TRUE(stream->SendFile(FlatFile(1, 2000, Format::kPng)));
  EXPECT_EQ(LevelOf(*stream->Result()), 1);
  RunDecoders();
  for (std::size_t i = 0; i < widths.size(); ++i) {
    const JobPtr job = stream->Result();
    const int width = widths[job->report.id];
    EXPECT_EQ(LevelOf(*job), 10 * job->report.id);
    EXPECT_EQ(DeviceOf(*job, Stage::kDecode) == kOnCpu, width == FakeJpeg::kUndecodableWidth);
    EXPECT_EQ(DeviceOf(*job, Stage::kEncode) == kOnCpu, width == FakeJpeg::kUnencodableWidth);
  }
  EXPECT_GT(jpegs[0]->largest_batch, 1);
}

TEST_F(DevicesTest, AFileThatIsCutShortNeverReachesADevice) {
  File file = FlatFile(70);
  file.erase(file.end() - 200, file.end() - 2);
  EXPECT_EQ(Filter(file)->report.status.reason, Reason::kCorruptFile);
  EXPECT_EQ(jpegs[0]->largest_batch, 0);
}

TEST_F(DevicesTest, APictureThatMustBeTurnedIsEncodedOnTheCpu) {
  File file = FlatFile(80, kWidth, Format::kTiff);
  const File planar_tag{0x1C, 0x01, 3, 0, 1, 0, 0, 0, 1, 0};
  const File turned_tag{0x12, 0x01, 3, 0, 1, 0, 0, 0, 6, 0};
  const auto found = std::ranges::search(file, planar_tag);
  ASSERT_FALSE(found.empty());
  std::ranges::copy(turned_tag, found.begin());
  const JobPtr job =
      Filter(file, {.encoding = {{.format = Format::kJpeg, .strip = {.exif = true}}}});
  EXPECT_EQ(LevelOf(*job), 80);
  EXPECT_EQ(job->report.shape.width, kHeight);
  EXPECT_EQ(DeviceOf(*job, Stage::kEncode), kOnCpu);
}

TEST_F(DevicesTest, WhatTheDeviceCannotWriteIsEncodedOnTheCpu) {
  for (Encoding jpeg :
       {Encoding{.subsampling = Subsampling::k444}, Encoding{.progressive = true}}) {
    jpeg.format = Format::kJpeg;
    const JobPtr job = Filter(FlatFile(80, kWidth, Format::kPng), {.encoding = jpeg});
    EXPECT_EQ(LevelOf(*job), 80);
    EXPECT_EQ(DeviceOf(*job, Stage::kEncode), kOnCpu);
  }
}

TEST_F(DevicesTest, TinyAndHugeImagesAreCodedOnTheCpu) {
  for (const int width : {511, 2000}) {
    const JobPtr job = Filter(FlatFile(90, width));
    EXPECT_EQ(LevelOf(*job), 90);
    EXPECT_EQ(DeviceOf(*job, Stage::kDecode), kOnCpu);
    EXPECT_EQ(DeviceOf(*job, Stage::kEncode), kOnCpu);
  }
}

TEST_F(DevicesTest, ALibraryThatCannotStartLosesNoImage) {
  jpegs[0]->fails_to_start = true;
  for (const int level : {100, 110}) {
    const JobPtr job = Filter(FlatFile(level));
    EXPECT_EQ(LevelOf(*job), level);
    EXPECT_EQ(DeviceOf(*job, Stage::kDecode), kOnCpu);
  }
}

TEST_F(DevicesTest, AStreamWaitsWhileDeviceMemoryIsFull) {
  const File file = FlatFile(120);
  int admitted = 0;
  while (admitted < 100 && stream->SendFile(file)) ++admitted;
  EXPECT_EQ(admitted, 2 * (kDeviceBytes / (std::size_t{2} * kWidth * kHeight * 3)));
  RunDecoders();
  for (int i = 0; i <= admitted; ++i) EXPECT_EQ(LevelOf(*stream->Result()), 120);
}

}  // namespace
}  // namespace sluice::server
