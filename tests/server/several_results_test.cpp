// Extra results on a device that codes JPEG.

#include <gmock/gmock.h>

#include "tests/server/fake_device.h"
#include "tests/server/stream.h"

namespace sluice::server {
namespace {

using testing::Each;
using testing::ElementsAre;

class SeveralResultsTest : public testing::Test {
 protected:
  static constexpr int kRows = 256;

  SeveralResultsTest() { jpeg.allowed.release(1000); }

  std::vector<Processor> GpuAndCpu() {
    std::vector<Processor> processors;
    processors.push_back(FakeGpu(0, {&jpeg}));
    processors.push_back({MakeCpuBackend(std::make_shared<Cores>(1))});
    return processors;
  }

  static std::vector<std::uint8_t> Stripes(int width) {
    const Shape shape{width, kRows, 3};
    std::vector<std::byte> pixels(shape.bytes());
    for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<std::byte>(i % 251);
    const codecs::ResultPage page{
        {pixels.data(), shape}, {.xmp = {'<', 'x', '>'}}, {shape, shape, ChannelLayout::Usual(3)}};
    return codecs::Encode({&page, 1}, {Format::kJpeg}).bytes;
  }

  // The reports, by index, after a check that each result is the one that its step gives alone.
  std::vector<Report> Filter(const std::vector<std::uint8_t>& file,
                             const std::vector<std::string>& steps) {
    Recipe recipe{.steps = {{steps.front()}}};
    for (const std::string& step : std::span(steps).subspan(1)) recipe.also.push_back({{{step}}});
    const auto stream = Stream::Open(pipeline, recipe);
    stream->SendFile(file);
    std::vector<Report> reports(steps.size());
    std::vector<std::vector<std::byte>> files(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const TaskPtr task = stream->Result();
      reports[task->request.index] = task->result.report;
      files[task->request.index].assign(task->result.bytes.begin(), task->result.bytes.end());
    }
    while (jpeg.started.try_acquire()) ++decodings;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const auto alone = Stream::Open(pipeline, {.steps = {{steps[i]}}});
      alone->SendFile(file);
      const TaskPtr task = alone->Result();
      EXPECT_EQ(task->result.report.status.message, reports[i].status.message);
      EXPECT_EQ(task->result.report.warnings, reports[i].warnings);
      EXPECT_TRUE(std::ranges::equal(task->result.bytes, files[i])) << steps[i];
    }
    return reports;
  }

  static std::vector<bool> OnDevice(const std::vector<Report>& reports, Stage stage) {
    std::vector<bool> found;
    found.reserve(reports.size());
    for (const Report& report : reports) {
      found.push_back(std::ranges::any_of(
          report.spans, [&](const Span& span) { return span.stage == stage && span.device; }));
    }
    return found;
  }

  FakeCodec jpeg{Format::kJpeg};
  int decodings = 0;
  Pipeline pipeline{{GpuAndCpu()},
                    std::make_shared<Cores>(2),
                    {.engine = {.device_bytes = 16 * kMiB, .lane_bytes = 3 * kMiB},
                     .codec_threads = 1,
                     .pool_bytes = 64 * kMiB}};
};

TEST_F(SeveralResultsTest, ShareOneDecodingAndStayOnTheDevice) {
  const auto reports = Filter(Stripes(600), {"resize:width=512", "resize:width=256", "sharpen"});
  EXPECT_EQ(decodings, 1);
  EXPECT_THAT(OnDevice(reports, Stage::kDecode), ElementsAre(true, false, false));
  EXPECT_THAT(OnDevice(reports, Stage::kEncode), Each(true));
}

TEST_F(SeveralResultsTest, ShareWhatTheCpuDecodesInTheDevicesPlace) {
  for (const int width : {FakeCodec::kDoubtedWidth, FakeCodec::kPartlySkippedWidth}) {
    const auto reports = Filter(Stripes(width), {"box", "resize:width=300", "resize:width=602"});
    EXPECT_THAT(OnDevice(reports, Stage::kDecode), Each(false));
    EXPECT_TRUE(reports.back().status.ok());
  }
}

TEST_F(SeveralResultsTest, GoOnWhereTheFirstFails) {
  const auto reports = Filter(Stripes(600), {"crop:width=999,height=9", "box", "identity"});
  EXPECT_FALSE(reports.front().status.ok());
  EXPECT_THAT(OnDevice(reports, Stage::kEncode), ElementsAre(false, true, true));
  EXPECT_EQ(decodings, 1);
}

TEST_F(SeveralResultsTest, LeaveToTheCpusEncoderWhatTheDeviceHasNoRoomFor) {
  const std::vector<bool> encoded =
      OnDevice(Filter(Stripes(900), std::vector<std::string>(17, "box")), Stage::kEncode);
  EXPECT_TRUE(encoded.front());
  EXPECT_FALSE(encoded.back());
  EXPECT_EQ(decodings, 1);
}

TEST_F(SeveralResultsTest, AreFilteredOnTheCpuWhereNoLaneHoldsThem) {
  for (const Report& report : Filter(Stripes(1100), {"box", "sharpen"})) {
    EXPECT_THAT(report.warnings, ElementsAre(testing::StartsWith("it was filtered on the CPU")));
  }
}

}  // namespace
}  // namespace sluice::server
