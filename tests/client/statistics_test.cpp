#include "client/cli/report/statistics.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/cli/report/summary.h"

namespace sluice::cli {
namespace {

using std::chrono::milliseconds;
using testing::EndsWith;
using testing::HasSubstr;

Span SpanOf(Stage stage, int start_ms, int duration_ms) {
  return {stage, Clock::time_point(milliseconds(start_ms)), milliseconds(duration_ms)};
}

TEST(HistogramTest, FindsQuantilesWithinOnePercent) {
  Histogram histogram;
  for (int ms = 1000; ms > 0; --ms) histogram.Add(milliseconds(ms));
  EXPECT_NEAR(histogram.Mean().count(), 0.5005, 1e-9);
  EXPECT_NEAR(histogram.Quantile(0.5).count(), 0.5, 0.005);
  EXPECT_NEAR(histogram.Quantile(0.99).count(), 0.99, 0.0099);
  EXPECT_DOUBLE_EQ(histogram.Quantile(1).count(), 1);
}

TEST(HistogramTest, TakesZero) {
  Histogram histogram;
  histogram.Add({});
  EXPECT_NEAR(histogram.Quantile(0.99).count(), 0, 2e-9);
}

TEST(BusyTimeTest, CountsOverlapsOnceInAnyOrder) {
  BusyTime busy;
  for (const int start : {40, 0, 0, 20, 5}) busy.Add(SpanOf(Stage::kKernel, start, 10));
  EXPECT_EQ(busy.total(), milliseconds(35));
  busy.Add(SpanOf(Stage::kKernel, 12, 30));
  EXPECT_EQ(busy.total(), milliseconds(50));
}

TEST(BusyTimeTest, KeepsTheTimeOfSpansThatItForgets) {
  BusyTime busy;
  for (int i = 0; i < 10'000; ++i) busy.Add(SpanOf(Stage::kKernel, 2 * i, 1));
  EXPECT_EQ(busy.total(), milliseconds(10'000));
}

// Ten batches of eight in a second. Waiting is longest, and a kernel outlasts a decode.
Statistics BatchedRun() {
  Statistics statistics;
  for (int image = 0; image < 80; ++image) {
    statistics.Add({.report = {.shape = {1000, 500},
                               .spans = {SpanOf(Stage::kWait, 0, 400), SpanOf(Stage::kWait, 0, 100),
                                         SpanOf(Stage::kDecode, 0, 30),
                                         SpanOf(Stage::kKernel, image / 8 * 100, 60),
                                         SpanOf(Stage::kEncode, 0, 15)}},
                    .read = milliseconds(1)});
  }
  return statistics;
}

TEST(SummaryTest, KeepsTheClocksOfSeveralServersApart) {
  Statistics statistics;
  for (const auto& [server, start] :
       {std::pair{"a:1", 0}, {"b:1", 86'400'000}, {"b:1", 86'400'100}}) {
    statistics.Add({.report = {.spans = {SpanOf(Stage::kKernel, start, 400),
                                         SpanOf(Stage::kDecode, start, 200)}},
                    .server = server});
  }
  const std::string summary = Summary(statistics, {}, {}, std::chrono::seconds(1));
  EXPECT_THAT(summary, testing::HasSubstr("Servers: 1 from a:1, 2 from b:1\n"));
  EXPECT_THAT(summary, testing::HasSubstr("kernel 45%, decode + encode 30%"));
}

TEST(SummaryTest, GivesRatesAndSumsTheSpansOfAStage) {
  const std::string summary = Summary(BatchedRun(), {}, {}, milliseconds(1000));
  EXPECT_THAT(summary, HasSubstr("80.0 images/s, 40.0 MPix/s"));
  EXPECT_THAT(summary, testing::ContainsRegex("wait +500.000"));
}

TEST(SummaryTest, NamesTheBusiestResourceNotTheLongestStage) {
  EXPECT_THAT(Summary(BatchedRun(), {}, {.codec_threads = 4}, milliseconds(1000)),
              EndsWith("Busy: decode + encode 90%, kernel 60%, read 8%, receive 0%, write 0%\n"
                       "Bottleneck: decode + encode\n"));
  EXPECT_THAT(Summary(BatchedRun(), {}, {.codec_threads = 16}, milliseconds(1000)),
              EndsWith("Bottleneck: kernel\n"));
}

TEST(SummaryTest, GivesKernelsOnTheCpuOnlyTheCoresThatTheCodecsLeave) {
  const auto summary = [](const Statistics& statistics, int threads) {
    return Summary(statistics, {}, {.codec_threads = 6, .threads = threads}, milliseconds(1000));
  };
  Statistics statistics = BatchedRun();
  EXPECT_THAT(summary(statistics, 6), HasSubstr("decode + encode 60%, kernel 40%"));
  EXPECT_THAT(summary(statistics, 36), HasSubstr("kernel 60%"));
  Span on_gpu = SpanOf(Stage::kKernel, 0, 600);
  on_gpu.device = 0;
  statistics.Add({.report = {.spans = {on_gpu}}});
  EXPECT_THAT(summary(statistics, 6), HasSubstr("kernel 60%"));
}

TEST(SummaryTest, SaysWhenNothingWasBusy) {
  EXPECT_THAT(Summary(BatchedRun(), {}, {.codec_threads = 16}, milliseconds(5000)),
              HasSubstr("mostly idle"));
}

TEST(SummaryTest, KeepsTheGpusCodecsApartFromTheCodecThreads) {
  Span on_gpu = SpanOf(Stage::kDecode, 0, 700);
  on_gpu.device = 0;
  Statistics statistics;
  for (int image = 0; image < 3; ++image) {
    statistics.Add({.report = {.spans = {on_gpu, SpanOf(Stage::kEncode, 700, 100)}}});
  }
  const std::string summary = Summary(statistics, {}, {}, milliseconds(1000));
  EXPECT_THAT(summary, HasSubstr("3 decoded and 0 encoded on the GPU"));
  EXPECT_THAT(summary, HasSubstr("Busy: gpu_decode 70%, decode + encode 30%,"));
}

TEST(OutcomeTest, IgnoresStagesOfALaterRelease) {
  const Outcome outcome{.report = {.spans = {SpanOf(static_cast<Stage>(10), 0, 5)}}};
  EXPECT_THAT(outcome.StageTimes(), testing::Each(std::nullopt));
}

}  // namespace
}  // namespace sluice::cli
