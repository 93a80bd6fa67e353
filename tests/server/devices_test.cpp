// The pipeline with two devices that code JPEG.

#include <gmock/gmock.h>

#include "tests/server/fake_device.h"
#include "tests/server/stream.h"

namespace sluice::server {
namespace {

using File = std::vector<std::uint8_t>;
constexpr int kWidth = 600;
constexpr int kHeight = 128;
constexpr int kOnCpu = -1;
constexpr std::size_t kDeviceBytes = 16 * kMiB;

File FlatFile(int level, int width = kWidth, Format format = Format::kJpeg,
              const codecs::Metadata& metadata = {}) {
  return server::FlatFile({width, kHeight, 3}, level, format, metadata);
}

// The level of a result that is flat.
int LevelOf(const ImageTask& task) {
  EXPECT_EQ(task.result.report.status.message, "");
  const codecs::FileInfo info = codecs::Probe(task.result.bytes);
  std::vector<std::byte> pixels(info.pages.front().shape.bytes());
  codecs::Page page{{pixels.data(), info.pages.front().shape}};
  codecs::Decode(task.result.bytes, info, {&page, 1});
  EXPECT_EQ(std::ranges::min(pixels), std::ranges::max(pixels));
  return std::to_integer<int>(pixels.front());
}

// Where the stage was finished.
int DeviceOf(const ImageTask& task, Stage stage) {
  int device = kOnCpu;
  for (const Span& span : task.result.report.spans) {
    if (span.stage == stage) device = span.device.value_or(kOnCpu);
  }
  return device;
}

class DevicesTest : public testing::Test {
 protected:
  void TearDown() override { RunDecoders(); }

  std::vector<Processor> MakeProcessors() {
    std::vector<Processor> processors;
    processors.push_back(FakeGpu(0, {&jpegs.front()}));
    processors.push_back(FakeGpu(1, {&jpegs.back()}));
    for (Processor& gpu : processors) {
      gpu.codecs.make_queue = [this] {
        if (fails_to_start) throw Error(Reason::kDeviceFault, "as the test asked");
        return std::make_unique<codecs::HostQueue>();
      };
    }
    return processors;
  }

  void RunDecoders() {
    for (FakeCodec& jpeg : jpegs) jpeg.allowed.release(1000);
  }

  TaskPtr Filter(const File& file, RecipeOverride recipe = {}) {
    RunDecoders();
    EXPECT_TRUE(stream->SendFile(file, 0, std::move(recipe)));
    return stream->Result();
  }

  std::array<FakeCodec, 2> jpegs{FakeCodec(Format::kJpeg), FakeCodec(Format::kJpeg)};
  std::atomic<bool> fails_to_start = false;
  Pipeline pipeline{
      {MakeProcessors()},
      std::make_shared<Cores>(2),
      {.engine = {.device_bytes = kDeviceBytes}, .codec_threads = 1, .pool_bytes = 64 * kMiB}};
  std::shared_ptr<Stream> stream = Stream::Open(pipeline);
};

TEST_F(DevicesTest, AJpegStaysOnItsDeviceAndKeepsItsMetadata) {
  const codecs::Metadata metadata{.xmp = {'<', 'x', '>'}};
  const TaskPtr task = Filter(FlatFile(40, kWidth, Format::kJpeg, metadata));
  EXPECT_EQ(LevelOf(*task), 40);
  EXPECT_EQ(DeviceOf(*task, Stage::kDecode), 0);
  EXPECT_EQ(DeviceOf(*task, Stage::kEncode), 0);
  EXPECT_FALSE(
      std::ranges::search(task->result.bytes, std::as_bytes(std::span(metadata.xmp))).empty());
}

TEST_F(DevicesTest, EitherSideAloneMayBeAJpeg) {
  const TaskPtr from_png =
      Filter(FlatFile(50, kWidth, Format::kPng), {.encoding = {{Format::kJpeg}}});
  EXPECT_EQ(LevelOf(*from_png), 50);
  EXPECT_EQ(DeviceOf(*from_png, Stage::kDecode), kOnCpu);
  EXPECT_EQ(DeviceOf(*from_png, Stage::kEncode), 0);
  const TaskPtr to_png = Filter(FlatFile(60), {.encoding = {{Format::kPng}}});
  EXPECT_EQ(LevelOf(*to_png), 60);
  EXPECT_EQ(DeviceOf(*to_png, Stage::kDecode), 0);
  EXPECT_EQ(DeviceOf(*to_png, Stage::kEncode), kOnCpu);
}

TEST_F(DevicesTest, WorkGoesToTheDeviceWithTheLeast) {
  // The first device is held up with one image, so the second gets all that follow one by one.
  jpegs[1].allowed.release(3);
  ASSERT_TRUE(stream->SendFile(FlatFile(1)));
  for (int level = 2; level <= 4; ++level) {
    ASSERT_TRUE(stream->SendFile(FlatFile(level)));
    const TaskPtr task = stream->Result();
    EXPECT_EQ(LevelOf(*task), level);
    EXPECT_EQ(DeviceOf(*task, Stage::kDecode), 1);
  }
  RunDecoders();
  EXPECT_EQ(DeviceOf(*stream->Result(), Stage::kEncode), 0);
  EXPECT_EQ(pipeline.Describe().devices.size(), 2);
}

TEST_F(DevicesTest, WhatADeviceRefusesGoesToTheCpuAlone) {
  // Enough for every decoder's thread, and then some that wait and form batches.
  std::vector widths(24, kWidth);
  widths[20] = FakeCodec::kUndecodableWidth;
  widths[21] = FakeCodec::kDoubtedWidth;
  widths[22] = FakeCodec::kUnencodableWidth;
  for (int id = 0; id < std::ssize(widths); ++id) {
    ASSERT_TRUE(stream->SendFile(FlatFile(10 * id, widths[id]), id));
  }
  RunDecoders();
  for (std::size_t i = 0; i < widths.size(); ++i) {
    const TaskPtr task = stream->Result();
    const int width = widths[task->result.report.id];
    EXPECT_EQ(LevelOf(*task), 10 * task->result.report.id);
    const auto on_cpu = [&](int own) { return width == own || width == FakeCodec::kDoubtedWidth; };
    EXPECT_EQ(DeviceOf(*task, Stage::kDecode) == kOnCpu, on_cpu(FakeCodec::kUndecodableWidth));
    EXPECT_EQ(DeviceOf(*task, Stage::kEncode) == kOnCpu, on_cpu(FakeCodec::kUnencodableWidth));
  }
  EXPECT_GT(jpegs[0].largest_batch, 1);
}

TEST_F(DevicesTest, AnImageThatADecoderLeavesUnwrittenIsNeverAnEarlierOne) {
  for (const int width : {FakeCodec::kSkippedWidth, FakeCodec::kPartlySkippedWidth}) {
    // As PNG, in which a single stray sample shows.
    const RecipeOverride lossless{.encoding = {{Format::kPng}}};
    EXPECT_EQ(DeviceOf(*Filter(FlatFile(200, 610), lossless), Stage::kDecode), 0);
    const TaskPtr task = Filter(FlatFile(20, width), lossless);
    EXPECT_EQ(LevelOf(*task), 20);
    EXPECT_EQ(DeviceOf(*task, Stage::kDecode), kOnCpu);
  }
}

TEST_F(DevicesTest, APictureThatMustBeTurnedIsEncodedOnTheCpu) {
  File file = FlatFile(80, kWidth, Format::kTiff);
  const File planar_tag{0x1C, 0x01, 3, 0, 1, 0, 0, 0, 1, 0};
  const File turned_tag{0x12, 0x01, 3, 0, 1, 0, 0, 0, 6, 0};
  const auto found = std::ranges::search(file, planar_tag);
  ASSERT_FALSE(found.empty());
  std::ranges::copy(turned_tag, found.begin());
  const TaskPtr task =
      Filter(file, {.encoding = {{.format = Format::kJpeg, .strip = {.exif = true}}}});
  EXPECT_EQ(LevelOf(*task), 80);
  EXPECT_EQ(task->result.report.shape.width, kHeight);
  EXPECT_EQ(DeviceOf(*task, Stage::kEncode), kOnCpu);
}

TEST_F(DevicesTest, TinyAndHugeImagesAreCodedOnTheCpu) {
  for (const int width : {511, 6000, FakeCodec::kGreedyWidth}) {
    const TaskPtr task = Filter(FlatFile(90, width));
    EXPECT_EQ(LevelOf(*task), 90);
    EXPECT_EQ(DeviceOf(*task, Stage::kDecode), kOnCpu);
    EXPECT_EQ(DeviceOf(*task, Stage::kEncode), kOnCpu);
  }
}

TEST_F(DevicesTest, ACodecThatCannotStartLosesNoImage) {
  fails_to_start = true;
  for (const int level : {100, 110}) {
    const TaskPtr task = Filter(FlatFile(level));
    EXPECT_EQ(LevelOf(*task), level);
    EXPECT_EQ(DeviceOf(*task, Stage::kDecode), kOnCpu);
  }
}

TEST_F(DevicesTest, AStreamWaitsWhileDeviceMemoryIsFull) {
  const File file = FlatFile(120);
  int admitted = 0;
  while (admitted < 100 && stream->SendFile(file)) ++admitted;
  EXPECT_EQ(admitted, 2 * (kDeviceBytes / 2 / (std::size_t{2} * kWidth * kHeight * 3)));
  RunDecoders();
  for (int i = 0; i <= admitted; ++i) EXPECT_EQ(LevelOf(*stream->Result()), 120);
}

TEST(BusyDecoders, LeaveFurtherFilesToTheCpu) {
  const FakeCodec bmp(Format::kBmp);
  Processors gpu;
  gpu.list.push_back(FakeGpu(0, {&bmp}));
  Pipeline pipeline(std::move(gpu), std::make_shared<Cores>(2),
                    {.engine = {.device_bytes = kDeviceBytes}, .pool_bytes = 64 * kMiB});
  const auto stream = Stream::Open(pipeline);
  for (const int level : {1, 2, 3})
    EXPECT_TRUE(stream->SendFile(FlatFile(level, kWidth, Format::kBmp)));
  const TaskPtr first = stream->Result();
  bmp.allowed.release(2);
  EXPECT_EQ(LevelOf(*first), 3);
  EXPECT_EQ(DeviceOf(*first, Stage::kDecode), kOnCpu);
  EXPECT_EQ(DeviceOf(*first, Stage::kEncode), 0);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(DeviceOf(*stream->Result(), Stage::kDecode), 0);
}

TEST(BusyDecoders, DoNotHoldUpASmallImageBehindLargeOnes) {
  const FakeCodec jpeg(Format::kJpeg);
  Processors gpu;
  gpu.list.push_back(FakeGpu(0, {&jpeg}));
  Pipeline pipeline(std::move(gpu), std::make_shared<Cores>(2), {.pool_bytes = 64 * kMiB});
  const auto flood = Stream::Open(pipeline);
  constexpr int kLarge = 8;
  for (int i = 0; i < kLarge; ++i) EXPECT_TRUE(flood->SendFile(FlatFile(1, 3000)));
  const auto trickle = Stream::Open(pipeline);
  EXPECT_TRUE(trickle->SendFile(FlatFile(2)));
  const TaskPtr small = trickle->Result();
  jpeg.allowed.release(kLarge);
  EXPECT_EQ(LevelOf(*small), 2);
  EXPECT_EQ(DeviceOf(*small, Stage::kEncode), kOnCpu);
  for (int i = 0; i < kLarge; ++i) EXPECT_EQ(DeviceOf(*flood->Result(), Stage::kDecode), 0);
}

TEST(AFloodOfRawPixels, LeavesFilesToTheCpusCodecsWhileItLasts) {
  const FakeCodec jpeg(Format::kJpeg);
  jpeg.allowed.release(2);
  Processors gpu;
  gpu.list.push_back(FakeGpu(0, {&jpeg}));
  Pipeline pipeline(std::move(gpu), std::make_shared<Cores>(2), {.pool_bytes = 64 * kMiB});
  std::vector<std::shared_ptr<Stream>> flood(8);
  for (auto& stream : flood) {
    stream = Stream::Open(pipeline);
    ASSERT_TRUE(stream->Begin(2 * kMiB));
  }
  const auto files = Stream::Open(pipeline);
  for (const int expected : {kOnCpu, 0}) {
    ASSERT_TRUE(files->SendFile(FlatFile(3, 3000)));
    const TaskPtr task = files->Result();
    EXPECT_EQ(LevelOf(*task), 3);
    EXPECT_EQ(DeviceOf(*task, Stage::kDecode), expected);
    EXPECT_EQ(DeviceOf(*task, Stage::kEncode), expected);
    flood.clear();
  }
}

// One GPU with the real codecs and little memory for its lanes, and the CPU.
class OneDeviceTest : public testing::Test {
 protected:
  static constexpr int kLanePixels = kMiB;

  std::vector<Processor> MakeProcessors() {
    std::vector<Processor> processors;
    processors.push_back(FakeGpu(0, codecs::DeviceCodecs()));
    processors.push_back({MakeCpuBackend(std::make_shared<Cores>(1))});
    return processors;
  }

  Pipeline pipeline{
      {MakeProcessors()},
      std::make_shared<Cores>(2),
      {.engine = {.device_bytes = 64 * kMiB, .lane_bytes = sizeof(float) * kLanePixels},
       .pool_bytes = 64 * kMiB}};
  std::shared_ptr<Stream> stream = Stream::Open(pipeline);
};

TEST_F(OneDeviceTest, EachFormatFindsItsCodecInTheList) {
  for (const Format from : {Format::kJpeg, Format::kPng, Format::kTiff}) {
    for (const Format to : {Format::kJpeg, Format::kPng, Format::kTiff, Format::kBmp}) {
      ASSERT_TRUE(stream->SendFile(FlatFile(44, kWidth, from), 0, {.encoding = {{to}}}));
      const TaskPtr task = stream->Result();
      EXPECT_EQ(LevelOf(*task), 44);
      // The CPU is the quicker for a PNG that is all matches.
      EXPECT_EQ(DeviceOf(*task, Stage::kDecode), from == Format::kPng ? kOnCpu : 0);
      EXPECT_EQ(DeviceOf(*task, Stage::kEncode), to == Format::kBmp ? kOnCpu : 0);
    }
  }
}

TEST_F(OneDeviceTest, AStackStaysOnTheDevice) {
  ASSERT_TRUE(stream->SendFile(server::FlatFile({256, 256}, 33, Format::kTiff, {}, 3)));
  const TaskPtr task = stream->Result();
  EXPECT_EQ(codecs::Probe(task->result.bytes).pages.size(), 3);
  EXPECT_EQ(LevelOf(*task), 33);
  EXPECT_EQ(DeviceOf(*task, Stage::kDecode), 0);
  EXPECT_EQ(DeviceOf(*task, Stage::kEncode), 0);
}

TEST_F(OneDeviceTest, TheCpuNamesTheFaultOfAFileThatADeviceDoubts) {
  File file = FlatFile(70);
  file.erase(file.end() - 200, file.end() - 2);
  ASSERT_TRUE(stream->SendFile(file));
  EXPECT_THAT(stream->Result()->result.report.status.message, testing::HasSubstr("cut short"));
}

TEST_F(OneDeviceTest, AnImageWaitsForTheLanesMemoryUntilAnotherIsFiltered) {
  const auto other = Stream::Open(pipeline);
  ASSERT_TRUE(stream->Begin(kLanePixels));
  EXPECT_TRUE(Stream::Open(pipeline)->Begin(1)) << "a small image overdraws";
  EXPECT_FALSE(other->Begin(kLanePixels / 2));
  stream->Fill(std::byte{1});
  const TaskPtr unsent = stream->Result();
  EXPECT_THAT(unsent->result.report.implementations, testing::ElementsAre("fake"));
  EXPECT_TRUE(other->Ready());
}

TEST_F(OneDeviceTest, AnImageTooLargeForTheLanesGoesToTheCpuOrIsRefusedForGood) {
  stream->Send(std::byte{5}, kLanePixels + 1);
  const TaskPtr task = stream->Result();
  EXPECT_EQ(std::ranges::count(task->result.bytes, std::byte{5}), kLanePixels + 1);
  EXPECT_THAT(task->result.report.implementations, testing::ElementsAre("cpu"));
  EXPECT_THAT(task->result.report.warnings, testing::ElementsAre(testing::HasSubstr("--lane-mib")));

  ASSERT_TRUE(stream->Begin(kLanePixels + 1, {.options = {{"fake"}}}));
  const Status status = stream->Result()->result.report.status;
  EXPECT_EQ(status.reason, Reason::kTooLarge);
  EXPECT_EQ(status.field, "options.implementation");
}

}  // namespace
}  // namespace sluice::server
