// What the tensor cores' few bits must not cost.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/reference/reference.h"
#include "kernels/cuda/tensor/separable_bands.h"
#include "kernels/cuda/tensor/split_taps.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;

std::vector<double> Around(double middle, int count) {
  std::vector<double> taps = reference::ToDoubles(Noise({count, 1, 1, kF32}).view());
  for (double& tap : taps) tap = middle * (0.1 + 1.8 * tap);
  return taps;
}

int BytesFor(const std::vector<double>& taps) {
  const cuda::FixedTaps fixed = cuda::ToFixed(taps).value_or(cuda::FixedTaps{});
  double over = 0;
  double under = 0;
  double sum = 0;
  for (std::size_t i = 0; i < fixed.multiples.size(); ++i) {
    double tap = 0;
    for (int byte = fixed.bytes - 1; byte >= 0; --byte) tap = 256 * tap + fixed.Byte(i, byte);
    const double error = tap * fixed.unit - taps[i];
    (error > 0 ? over : under) += std::abs(error);
    sum += std::abs(taps[i]);
  }
  EXPECT_LE(std::max(over, under), 1e-5 * sum);
  return fixed.bytes;
}

TEST(FixedTaps, TakeTheFewestBytesThatKeepThePromise) {
  EXPECT_EQ(BytesFor(std::vector(49, 1.0 / 49)), 1);
  EXPECT_EQ(BytesFor({-1. / 9, -2. / 9, 0, 127. / 9}), 1);
  EXPECT_EQ(BytesFor({0, 0}), 1);
  EXPECT_EQ(BytesFor({-1, -128, 255}), 2);
  EXPECT_EQ(BytesFor(Around(1. / 441, 441)), 2);
  std::vector<double> peaked = Around(0.1 / 441, 441);
  peaked[220] = 0.9;
  EXPECT_EQ(BytesFor(peaked), 3);
  peaked = Around(1e-7, 6000);
  peaked[0] = 1;
  EXPECT_EQ(BytesFor(peaked), 0);
}

TEST(BandedMatrices, MultiplyAsTheStepsFollowEachOther) {
  const std::vector<float> first{1, 2, 3};
  const std::vector<float> second{10, 0, 0};
  const auto row = [&](Border border, int place) {
    const std::vector<cuda::Factor> factors{{first, 1}, {second, 1, border}};
    const cuda::BandedMatrix matrix = cuda::Multiply(factors, 9, 2);
    return std::vector{matrix.At(place, -2), matrix.At(place, -1), matrix.At(place, 0),
                       matrix.At(place, 1), matrix.At(place, 2)};
  };
  EXPECT_EQ(row(Border::kMirror, 4), (std::vector<double>{10, 20, 30, 0, 0}));
  EXPECT_EQ(row(Border::kMirror, 0), (std::vector<double>{0, 0, 10, 20, 30}));
  EXPECT_EQ(row(Border::kReplicate, 0), (std::vector<double>{0, 10, 20, 30, 0}));
  EXPECT_THAT(row(Border::kConstant, 0), Each(0));
}

TEST(BandedMatrices, RepeatOnlyASectionThatNoEdgeReaches) {
  static constexpr int kReach = cuda::kFurthestUnevenReach;
  for (int size = 1; size < 300; ++size) {
    for (int index = 0; 16 * index < size + 2 * kReach; ++index) {
      // Down, a section has the rows from twice the reach above it.
      const auto from_ends = [](int section, int line) {
        return std::pair(std::min(16 * section - 2 * kReach, kReach),
                         std::min(line - 16 * section - 16, kReach));
      };
      EXPECT_EQ(from_ends(cuda::SectionOf(index, size), cuda::ShortLine(size)),
                from_ends(index, size));
    }
  }
}

class Precision : public ImplementationTest {};

TEST_P(Precision, FaintSumsAreExactBesideBrightOnes) {
  const Step step = DenseStep(21);
  const std::vector<float>& taps =
      step.taps.value().values;  // NOLINT(bugprone-unchecked-optional-access)
  const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
  for (const double faint : {1.2345678e-30, 0.12345678, 1.2345678e20}) {
    for (const double ratio : {1e3, 1e6, 1e8, 4e8, 1e9, 1e12, 1e17}) {
      std::vector samples(120 * 30, faint);
      samples.front() = faint * ratio;
      const Image output = Run({{Image({120, 30, 1, kF32}, samples), {step}}}).front();
      const std::vector<double> got = reference::ToDoubles(output.view());
      EXPECT_THAT(std::vector(got.begin() + 11, got.begin() + 120),
                  Each(DoubleNear(faint * sum, 1e-5 * faint * sum)))
          << ratio;
    }
  }
}

// Every product after the first is cut off alike, against the largest sum.
TEST_P(Precision, LongSumsOfIntegersDoNotDrift) {
  for (const int size : {17, 33, 41, 65, 97}) {
    std::vector line(size, 0.1F / static_cast<float>(size - 1));
    line.front() = 0.9F;
    Taps taps{size, size};
    for (const float down : line) {
      for (const float across : line) taps.values.push_back(down * across);
    }
    for (const double level : {1, 3, 255, 2049, 33333, 65535}) {
      const Shape shape{20, 20, 1, level < 256 ? kU8 : kU16};
      const Task task{{shape, std::vector(400, level)}, {{"kernel", taps}}, {.output_type = kF32}};
      EXPECT_THAT(reference::ToDoubles(Run({task}).front().view()),
                  Each(DoubleNear(level, 1e-5 * level)))
          << size;
    }
  }
}

TEST_P(Precision, TheWorstImageForRoundedTapsKeepsThePromise) {
  for (const double peak : {0.0, 40.0, 4000.0}) {
    std::vector<double> taps = Around(1, 21 * 21);
    taps[5] += peak;
    for (double& tap : taps) tap = static_cast<float>(tap);
    const cuda::FixedTaps fixed = cuda::ToFixed(taps).value_or(cuda::FixedTaps{});
    std::vector<double> samples;
    double wanted = 0;
    for (std::size_t i = 0; i < taps.size(); ++i) {
      wanted +=
          taps[i] * samples.emplace_back(fixed.multiples.at(i) * fixed.unit > taps[i] ? 255 : 0);
    }
    const Task task{Image({21, 21}, samples),
                    {{"kernel", Taps{21, 21, {taps.begin(), taps.end()}}}},
                    {.output_type = kF32}};
    EXPECT_NEAR(reference::ToDoubles(Run({task}).front().view())[220], wanted,
                1e-5 * 255 * std::accumulate(taps.begin(), taps.end(), 0.0));
  }
}

TEST_P(Precision, AFaintSixteenBitImageWithAlphaCanBeScaledUp) {
  const Shape shape{40, 40, 4, kU16};
  std::vector<double> samples = reference::ToDoubles(Noise(shape).view());
  for (std::size_t i = 0; i < samples.size(); ++i)
    samples[i] = std::fmod(samples[i], 3) + (i % 4 == 3 ? 1 : 0);
  const Image faint(shape, samples);
  const Image output =
      Run({{faint, {{"box:size=3,scale=10000"}}, {.alpha = AlphaMode::kAuto}}}).front();
  const reference::Step box{.width = 3,
                            .height = 3,
                            .anchor_x = 1,
                            .anchor_y = 1,
                            .taps = std::vector(9, 1.0 / 9),
                            .scale = 10000};
  const auto result = reference::Compare({{box}, true}, faint.view(), output.view());
  EXPECT_LE(result.max_error, result.tolerance) << result.worst;
}

INSTANTIATE_TEST_SUITE_P(Kernels, Precision, ::testing::Values("auto", "tensor", "cpu"), TestName);

}  // namespace
}  // namespace sluice::testing
