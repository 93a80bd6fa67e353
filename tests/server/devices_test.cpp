// The pipeline with two devices that code JPEG.

#include <gmock/gmock.h>

#include "common/formats/format_table.h"

#include "tests/server/fake_device.h"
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
    jpegs.resize(2);
    processors.push_back(FakeGpu(0, jpegs[0]));
    processors.push_back(FakeGpu(1, jpegs[1]));
    return processors;
  }

  void RunDecoders() {
    for (FakeJpeg* jpeg : jpegs) jpeg->allowed.release(1000);
  }

  TaskPtr Filter(const File& file, RecipeOverride recipe = {}) {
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
  jpegs[1]->allowed.release(3);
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
      ASSERT_TRUE(jpegs[id]->started.try_acquire_for(kTimeout));
    }
  }
  // Behind them in the codec's line, so they all wait for the decoders by the time that it is back.
  ASSERT_TRUE(stream->SendFile(FlatFile(1, 2000, Format::kPng)));
  EXPECT_EQ(LevelOf(*stream->Result()), 1);
  RunDecoders();
  for (std::size_t i = 0; i < widths.size(); ++i) {
    const TaskPtr task = stream->Result();
    const int width = widths[task->result.report.id];
    EXPECT_EQ(LevelOf(*task), 10 * task->result.report.id);
    EXPECT_EQ(DeviceOf(*task, Stage::kDecode) == kOnCpu, width == FakeJpeg::kUndecodableWidth);
    EXPECT_EQ(DeviceOf(*task, Stage::kEncode) == kOnCpu, width == FakeJpeg::kUnencodableWidth);
  }
  EXPECT_GT(jpegs[0]->largest_batch, 1);
}

TEST_F(DevicesTest, AnImageThatADecoderLeavesUnwrittenIsNeverAnEarlierOne) {
  for (const int width : {FakeJpeg::kSkippedWidth, FakeJpeg::kPartlySkippedWidth}) {
    // As PNG, in which a single stray sample shows.
    const RecipeOverride lossless{.encoding = {{Format::kPng}}};
    EXPECT_EQ(DeviceOf(*Filter(FlatFile(200, 610), lossless), Stage::kDecode), 0);
    const TaskPtr task = Filter(FlatFile(20, width), lossless);
    EXPECT_EQ(LevelOf(*task), 20);
    EXPECT_EQ(DeviceOf(*task, Stage::kDecode), kOnCpu);
  }
}

TEST_F(DevicesTest, AFileThatAnEncoderLeavesUnfinishedIsEncodedOnTheCpu) {
  const TaskPtr task = Filter(FlatFile(30, FakeJpeg::kPartlyEncodedWidth));
  EXPECT_EQ(LevelOf(*task), 30);
  EXPECT_EQ(DeviceOf(*task, Stage::kEncode), kOnCpu);
}

TEST(HardwareDecoder, IsTrustedBeforeSm120) {
  EXPECT_TRUE(codecs::TrustsHardwareDecoder(90));
  EXPECT_FALSE(codecs::TrustsHardwareDecoder(120));
}

TEST_F(DevicesTest, AFileThatIsCutShortNeverReachesADevice) {
  File file = FlatFile(70);
  file.erase(file.end() - 200, file.end() - 2);
  EXPECT_EQ(Filter(file)->result.report.status.reason, Reason::kCorruptFile);
  EXPECT_EQ(jpegs[0]->largest_batch, 0);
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

TEST_F(DevicesTest, WhatTheDeviceCannotWriteIsEncodedOnTheCpu) {
  for (Encoding jpeg :
       {Encoding{.subsampling = Subsampling::k444}, Encoding{.progressive = true}}) {
    jpeg.format = Format::kJpeg;
    const TaskPtr task = Filter(FlatFile(80, kWidth, Format::kPng), {.encoding = jpeg});
    EXPECT_EQ(LevelOf(*task), 80);
    EXPECT_EQ(DeviceOf(*task, Stage::kEncode), kOnCpu);
  }
}

TEST_F(DevicesTest, TinyAndHugeImagesAreCodedOnTheCpu) {
  for (const int width : {511, 2000}) {
    const TaskPtr task = Filter(FlatFile(90, width));
    EXPECT_EQ(LevelOf(*task), 90);
    EXPECT_EQ(DeviceOf(*task, Stage::kDecode), kOnCpu);
    EXPECT_EQ(DeviceOf(*task, Stage::kEncode), kOnCpu);
  }
}

TEST_F(DevicesTest, ALibraryThatCannotStartLosesNoImage) {
  jpegs[0]->fails_to_start = true;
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
  EXPECT_EQ(admitted, 2 * (kDeviceBytes / (std::size_t{2} * kWidth * kHeight * 3)));
  RunDecoders();
  for (int i = 0; i <= admitted; ++i) EXPECT_EQ(LevelOf(*stream->Result()), 120);
}

// A second codec, for stacks, which needs nothing of the server but a place in the list.
class FakeTiffCodec final : public codecs::DeviceCodec {
 public:
  [[nodiscard]] const FormatInfo& format() const override { return formats::kTiff; }
  [[nodiscard]] bool CanDecode(const codecs::FileInfo& /*file*/) const override { return true; }
  [[nodiscard]] bool CanEncode(std::span<const Shape> /*pages*/,
                               const codecs::EncodeOptions& /*options*/) const override {
    return true;
  }
  codecs::DeviceCodecTraits Traits() override { return {}; }
  std::unique_ptr<codecs::DeviceParser> MakeParser() override { return std::make_unique<Tool>(); }
  std::unique_ptr<codecs::DeviceDecoder> MakeDecoder() override { return std::make_unique<Tool>(); }
  std::unique_ptr<codecs::DeviceEncoder> MakeEncoder() override { return std::make_unique<Tool>(); }

 private:
  // It declines to encode three pages.
  struct Tool final : codecs::DeviceParser, codecs::DeviceDecoder, codecs::DeviceEncoder {
    std::optional<codecs::ParsedFile> Parse(std::span<const std::byte> file) override {
      return {{file, std::vector<codecs::Metadata>(codecs::Probe(file).pages.size())}};
    }
    void Decode(std::span<const codecs::DeviceDecoding> batch) override {
      for (const auto& [file, views] : batch) {
        std::vector<codecs::Page> pages;
        pages.reserve(views.size());
        for (const ImageView& view : views) pages.push_back({view});
        codecs::Decode(file, codecs::Probe(file), pages);
      }
    }
    std::optional<codecs::Encoded> Encode(std::span<const codecs::ResultPage> pages,
                                          const codecs::EncodeOptions& options) override {
      return pages.size() == 3 ? std::nullopt : std::optional(codecs::Encode(pages, options));
    }
  };
};

// One GPU with two codecs and little memory for its lanes, and the CPU.
class OneDeviceTest : public testing::Test {
 protected:
  static constexpr int kLanePixels = kMiB;

  std::vector<Processor> MakeProcessors() {
    std::vector<Processor> processors;
    processors.push_back(FakeGpu(0, jpeg));
    processors.back().codecs.push_back(std::make_unique<FakeTiffCodec>());
    processors.push_back({MakeCpuBackend(std::make_shared<Cores>(1))});
    jpeg->allowed.release(1000);
    return processors;
  }

  FakeJpeg* jpeg = nullptr;
  Pipeline pipeline{
      MakeProcessors(),
      std::make_shared<Cores>(2),
      {.engine = {.device_bytes = kDeviceBytes, .lane_bytes = sizeof(float) * kLanePixels},
       .pool_bytes = 64 * kMiB}};
  std::shared_ptr<Stream> stream = Stream::Open(pipeline);
};

TEST_F(OneDeviceTest, EachFormatFindsItsCodecInTheList) {
  for (const int pages : {1, 3, 5}) {
    const File stack = server::FlatFile({64, 64}, 33, Format::kTiff, {}, pages);
    ASSERT_TRUE(stream->SendFile(stack));
    const TaskPtr task = stream->Result();
    EXPECT_TRUE(std::ranges::equal(task->result.bytes, std::as_bytes(std::span(stack))));
    EXPECT_EQ(DeviceOf(*task, Stage::kDecode), 0);
    EXPECT_EQ(DeviceOf(*task, Stage::kEncode), pages == 3 ? kOnCpu : 0);
  }
  ASSERT_TRUE(stream->SendFile(FlatFile(44), 0, {.encoding = {{Format::kTiff}}}));
  const TaskPtr task = stream->Result();
  EXPECT_EQ(LevelOf(*task), 44);
  EXPECT_EQ(jpeg->largest_batch, 1);
  EXPECT_EQ(DeviceOf(*task, Stage::kEncode), 0);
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
