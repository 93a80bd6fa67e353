// Inputs on which filters commonly go wrong, with results worked out by hand.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <limits>
#include <thread>

#include "bench/reference/reference.h"
#include "common/base/names.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::NanSensitiveDoubleNear;
using ::testing::Pointwise;
using Samples = std::vector<double>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Image Row(const Samples& samples, SampleType type = kU8, int channels = 1) {
  return {{static_cast<int>(samples.size()) / channels, 1, channels, type}, samples};
}

Samples Draw(int width, int height, const std::function<double(int, int)>& pixel) {
  Samples samples;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) samples.push_back(pixel(x, y));
  }
  return samples;
}

Image Flat(int width, int height, double value, SampleType type = kU8) {
  const Shape shape{width, height, 1, type};
  return {shape, Samples(shape.samples(), value)};
}

class Cases : public ImplementationTest {
 protected:
  [[nodiscard]] bool Takes(const std::string& step, const Options& options = {}) const {
    return CanRun({Row({0, 0}, kU8, 2), {{step}}, options});
  }
};

#define SKIP_UNLESS_IT_TAKES(...) \
  if (!Takes(__VA_ARGS__)) GTEST_SKIP() << "it refuses this kind of kernel"

TEST_P(Cases, CorrelatesUnlessFlipped) {
  SKIP_UNLESS_IT_TAKES("kernel:taps=1 2 3");
  const Image pulse = Row({0, 0, 10, 0, 0});
  EXPECT_THAT(Filter(pulse, {"kernel:taps=1 2 3"}), ElementsAre(0, 30, 20, 10, 0));
  EXPECT_THAT(Filter(pulse, {"kernel:taps=1 2 3,flip=1"}), ElementsAre(0, 10, 20, 30, 0));
  EXPECT_THAT(Filter(pulse, {"kernel:taps=1 2"}), ElementsAre(0, 0, 20, 10, 0));
  EXPECT_THAT(Filter(pulse, {"kernel:taps=1 2,flip=1"}), ElementsAre(0, 10, 20, 0, 0));
}

TEST_P(Cases, EachBorder) {
  SKIP_UNLESS_IT_TAKES("kernel:taps=1 0 0 0 0");
  const auto from_the_left = [&](Border border) {
    return Filter(Row({1, 2, 3, 4}), {"kernel:taps=1 0 0 0 0"},
                  {.border = border, .border_value = 9});
  };
  EXPECT_THAT(from_the_left(Border::kMirror), ElementsAre(3, 2, 1, 2));
  EXPECT_THAT(from_the_left(Border::kReflect), ElementsAre(2, 1, 1, 2));
  EXPECT_THAT(from_the_left(Border::kReplicate), ElementsAre(1, 1, 1, 2));
  EXPECT_THAT(from_the_left(Border::kWrap), ElementsAre(3, 4, 1, 2));
  EXPECT_THAT(from_the_left(Border::kConstant), ElementsAre(9, 9, 1, 2));
}

TEST_P(Cases, SaturatesOnlyAtTheEndOfAChain) {
  const std::string edge = "kernel:taps=-2 0 2";
  SKIP_UNLESS_IT_TAKES(edge);
  const Image steps = Row({200, 200, 50, 50, 250, 250});
  EXPECT_THAT(Filter(steps, {edge}, {.output_type = kF32}),
              Pointwise(DoubleNear(0.01), Samples{0, -300, -300, 400, 400, 0}));
  EXPECT_THAT(Filter(steps, {edge}), ElementsAre(0, 0, 0, 255, 255, 0));
  EXPECT_THAT(Filter(steps, {edge, "kernel:taps=-0.25"}), ElementsAre(0, 75, 75, 0, 0, 0));
}

TEST_P(Cases, RoundsHalfToEven) {
  if (GetParam() == "fft") GTEST_SKIP() << "a transform does not give exact halves";
  EXPECT_THAT(Filter(Row({1, 3, 5, 7, 9, 11, 13, 15}), {"box:size=1,scale=0.5"}),
              ElementsAre(0, 2, 2, 4, 4, 6, 6, 8));
  EXPECT_THAT(Filter(Row({-2.5, -1.5, 1e30, -1e30, kNan, kInfinity}, kF32), {"identity"},
                     {.output_type = SampleType::kI16}),
              ElementsAre(-2, -2, 32767, -32768, 0, 32767));
}

TEST_P(Cases, MapsTheRangeBetweenU8AndU16) {
  EXPECT_THAT(Filter(Row({0, 100, 255}), {"identity"}, {.output_type = SampleType::kU16}),
              ElementsAre(0, 25700, 65535));
  EXPECT_THAT(Filter(Row({0, 51400, 65535}, SampleType::kU16), {"identity"}, {.output_type = kU8}),
              ElementsAre(0, 200, 255));
}

TEST_P(Cases, NanAndInfinityStayInTheirWindows) {
  for (const double odd : {kNan, kInfinity}) {
    const Image row = Row({1, 1, 1, odd, 1, 1, 1, 1}, kF32);
    if (GetParam() == "fft") {
      EXPECT_THAT([&] { Filter(row, {"box:size=3x1"}); },
                  ::testing::ThrowsMessage<Error>(::testing::HasSubstr("NaN")));
      continue;
    }
    EXPECT_THAT(Filter(row, {"box:size=3x1"}),
                Pointwise(NanSensitiveDoubleNear(1e-5), Samples{1, 1, odd, odd, odd, 1, 1, 1}));
    const auto within = [odd](int reach) {
      return Draw(256, 256, [=](int x, int y) {
        return std::max(std::abs(x - 128), std::abs(y - 128)) <= reach ? odd : 1;
      });
    };
    const Samples got = Filter({{256, 256, 1, kF32}, within(0)}, {"box:size=65"});
    EXPECT_TRUE(::testing::Value(got, Pointwise(NanSensitiveDoubleNear(1e-5), within(32))));
  }
}

TEST_P(Cases, Bright16BitStaysFlat) {
  SKIP_UNLESS_IT_TAKES("gaussian");
  for (const double level : {65535, 40000}) {
    EXPECT_THAT(Filter(Flat(16, 16, level, SampleType::kU16), {"gaussian:sigma=1.5"}), Each(level));
  }
}

// Equal terms round the same way each time, which is the worst case for a float sum.
TEST_P(Cases, LongSumsDoNotDrift) {
  for (const char* step : {"box:size=21", "box:size=75", "box:size=501", "box:size=8001x1"}) {
    for (const double level : {0.1, 0.7, 1.3, 1.9}) {
      if (!Takes(step)) continue;
      EXPECT_THAT(Filter(Flat(4, 3, level, kF32), {step}), Each(DoubleNear(level, 1e-5 * level)))
          << step;
    }
  }
}

// Worse still: the sum is large from its first term on, and each small one is rounded alike.
TEST_P(Cases, SumsThatBeginWithAPeakDoNotDrift) {
  for (const int size : {12, 13, 21, 25, 40}) {
    Taps taps{size, size, std::vector(size * size, 0.1F / static_cast<float>(size * size - 1))};
    taps.values.front() = 0.9F;
    std::vector<Task> tasks;
    for (int level = 8200; level < 10200; level += 31) {
      tasks.push_back({Flat(4, 1, level, kF32), {{"kernel", taps}}});
    }
    if (!CanRun(tasks.front())) GTEST_SKIP() << "it refuses this kind of kernel";
    const std::vector<Image> outputs = Run(tasks);
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const double level = reference::ToDoubles(tasks[i].input.view()).front();
      ASSERT_THAT(reference::ToDoubles(outputs[i].view()), Each(DoubleNear(level, 1e-5 * level)))
          << size;
    }
  }
}

TEST_P(Cases, AHugeValueLeavesNoTraceBeyondItsWindows) {
  if (GetParam() == "fft") GTEST_SKIP() << "a transform spreads its rounding over the tile";
  const int side = GetParam() == "tensor" ? 97 : 201;
  for (const double huge : {1e10, -3.4e38}) {
    Samples samples(600, 100);
    samples[200] = huge;
    for (const Shape shape : {Shape{600, 1, 1, kF32}, Shape{1, 600, 1, kF32}}) {
      const Samples got =
          Filter({shape, samples}, {std::format("box:size={}x{}", std::min(side, shape.width),
                                                std::min(side, shape.height))});
      EXPECT_THAT(Samples(got.begin() + 201 + side / 2, got.end()), Each(DoubleNear(100, 1e-3)));
    }
  }
}

TEST_P(Cases, AxesOfOnePixel) {
  for (const std::string& border : Names<Border>()) {
    EXPECT_THAT(Filter(Row({90}), {"box:border=" + border}),
                ElementsAre(border == "constant" ? 10 : 90));
  }
  const Samples three{30, 60, 120};
  EXPECT_THAT(Filter(Row(three), {"box"}), ElementsAre(50, 70, 80));
  EXPECT_THAT(Filter({{1, 3}, three}, {"box"}), ElementsAre(50, 70, 80));
}

TEST_P(Cases, MoreThan32Taps) {
  SKIP_UNLESS_IT_TAKES("gaussian");
  const Samples edge = Filter({{100, 100}, Draw(100, 100, [](int x, int) { return x / 50 * 255; })},
                              {"gaussian:sigma=10"});
  EXPECT_THAT((Samples{edge[30], edge[40], edge[49], edge[50], edge[60]}),
              ElementsAre(6, 43, 122, 133, 218));
  const Samples line =
      Filter({{101, 101, 1, kF32}, Draw(101, 101, [](int x, int) { return x == 50; })},
             {"gaussian:sigma=10"});
  EXPECT_THAT((Samples{line[50], line[70], line[91]}),
              Pointwise(DoubleNear(1e-7), Samples{0.03989626, 0.00539937, 0}));
}

TEST_P(Cases, OddRowLengthsInOneBatch) {
  const Samples ramp = Filter({{17, 5}, Draw(17, 5, [](int x, int) { return 3 * x; })}, {"box"});
  EXPECT_EQ(ramp, Draw(17, 5, [](int x, int) { return std::clamp(3 * x, 2, 46); }));

  std::vector<Task> tasks;
  for (const int width : {5, 17, 33, 854, 64}) {
    tasks.push_back({Image({width, 9, 3}), {{"box"}}});
    reference::FillWithNoise(tasks.back().input.view(), width);
  }
  const std::vector<Image> together = Run(tasks);
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    EXPECT_EQ(together[i].bytes, Run({tasks[i]}).front().bytes) << "image " << i;
  }
}

TEST_P(Cases, BlursWeightColourByAlpha) {
  const Options alpha{.border = Border::kReplicate, .alpha = AlphaMode::kAuto};
  SKIP_UNLESS_IT_TAKES("box:size=3x1", alpha);
  // Grey and alpha. The white under the transparent pixels must not bleed.
  const Image edge = Row({60, 255, 60, 255, 255, 0, 255, 0, 255, 0}, kU8, 2);
  EXPECT_THAT(Filter(edge, {"box:size=3x1"}, alpha),
              ElementsAre(60, 255, 60, 170, 60, 85, 0, 0, 0, 0));
  EXPECT_THAT(Filter(edge, {"identity:scale=2"}, alpha),
              ElementsAre(120, 255, 120, 255, 255, 0, 255, 0, 255, 0));
  EXPECT_THAT(Filter(edge, {"box:size=3x1"}, {.border = Border::kReplicate}),
              ElementsAre(60, 255, 125, 170, 190, 85, 255, 0, 255, 0));
}

TEST_P(Cases, LanesKeepTheirOwnTaps) {
  SKIP_UNLESS_IT_TAKES("kernel:taps=1 2 1");
  const auto repeat = [this](const std::string& taps, double expected) {
    const std::vector<Task> tasks{{Flat(512, 512, 100), {{"kernel:taps=" + taps}}}};
    const Image want = Flat(512, 512, expected);
    for (int i = 0; i < 1000; ++i) ASSERT_TRUE(Run(tasks).front().bytes == want.bytes) << taps;
  };
  const std::jthread first(repeat, "0.125 0.25 0.125", 50);
  const std::jthread second(repeat, "0.5 1 0.5", 200);
  const std::jthread third(repeat, "0 0.125 0;0 0.25 0;0 0.125 0", 50);
  repeat("0.125 0.25 0.125;0.25 0.5 0.25;0.125 0.25 0.125", 200);
}

INSTANTIATE_TEST_SUITE_P(Kernels, Cases, ::testing::ValuesIn(EveryImplementation()), TestName);

class Huge : public Cases {};

// More rows, and then more columns, than a grid has blocks along y.
TEST_P(Huge, VeryTallAndVeryWide) {
  SKIP_UNLESS_IT_TAKES("kernel:taps=1 0 0");
  constexpr int kLong = 2'100'000;
  const auto value = [](int at) { return at % 251; };
  const auto before = [&](int at) { return value(std::abs(at - 1)); };
  const Image tall({3, kLong}, Draw(3, kLong, [&](int, int y) { return value(y); }));
  EXPECT_TRUE(Filter(tall, {"kernel:taps=1;0;0"}) ==
              Draw(3, kLong, [&](int, int y) { return before(y); }));
  const Image wide({kLong, 3}, Draw(kLong, 3, [&](int x, int) { return value(x); }));
  EXPECT_TRUE(Filter(wide, {"kernel:taps=1 0 0"}) ==
              Draw(kLong, 3, [&](int x, int) { return before(x); }));
}

TEST_P(Huge, MoreSamplesThanAnIntCounts) {
  const std::string step = "kernel:taps=0 0 0;0 1 0;0 0 0";
  SKIP_UNLESS_IT_TAKES(step);
  constexpr int kSide = 46'341;
  const Image ramp = Row(Draw(kSide + 251, 1, [](int x, int) { return x % 251; }));
  std::vector<Task> tasks;
  tasks.push_back({Image({kSide, kSide}), {{step}}});
  std::vector<std::byte>& pixels = tasks.front().input.bytes;
  for (std::ptrdiff_t y = 0; y < kSide; ++y) {
    std::copy_n(ramp.bytes.begin() + y % 251, kSide, pixels.begin() + y * kSide);
  }
  if (GetParam() == "texture") {
    EXPECT_THAT([&] { Run(tasks); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr("at most")));
  } else {
    EXPECT_TRUE(Run(tasks).front().bytes == pixels);
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, Huge, ::testing::ValuesIn(EveryImplementation()), TestName);

}  // namespace
}  // namespace sluice::testing
