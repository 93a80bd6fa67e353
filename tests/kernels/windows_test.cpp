// Holds the non-linear passes to the double-precision reference on seeded random batches.

#include <hwy/targets.h>

#include <cmath>
#include <format>
#include <random>

#include "bench/reference/reference.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

using reference::Statistic;

class Windows : public ImplementationTest {
 protected:
  struct Rules {
    std::vector<int> sides;
    int largest_image = 200;
    std::vector<int> channels{1, 1, 2, 3, 3, 4, 5, 23};
  };

  void Check(int count, Statistic statistic, const Rules& rules) {
    for (int i = 0; i < count && !HasFailure(); ++i) CheckOne(statistic, rules);
  }

 private:
  int Between(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  int OneOf(const std::vector<int>& values) { return values[Between(0, std::ssize(values) - 1)]; }

  // Some have few values, so that windows hold equal ones. Some of f32 have a NaN.
  Image Draw(const Shape& shape) {
    Image image(shape);
    reference::FillWithNoise(image.view(), random_());
    std::vector<double> samples = reference::ToDoubles(image.view());
    const bool coarse = Between(0, 3) == 0;
    for (double& sample : samples) {
      if (shape.type == SampleType::kF32) sample = 200 * sample - 100;
      if (coarse) sample = std::trunc(sample / 50);
    }
    if (shape.type == SampleType::kF32 && Between(0, 2) == 0) {
      samples[Between(0, std::ssize(samples) - 1)] = NAN;
    }
    return {shape, samples};
  }

  void CheckOne(Statistic statistic, const Rules& rules) {
    const bool bilateral = statistic == Statistic::kBilateral;
    const auto type = static_cast<SampleType>(Between(1, 4));
    const int width = OneOf(rules.sides);
    const int height = bilateral || Between(0, 2) > 0 ? width : OneOf(rules.sides);
    const bool round = bilateral || (statistic != Statistic::kMedian && Between(0, 1) == 0);
    const double sigma = bilateral ? 0.5 + width / 4.0 : 0;
    reference::Step step = reference::WindowStep(statistic, width, height, round, sigma);
    step.border = static_cast<Border>(Between(1, 5));
    step.border_value = step.border == Border::kConstant ? OneOf({0, 14, 15, -600}) / 2.0 : 0;
    step.sigma_color = type == SampleType::kU16 || type == SampleType::kI16 ? 9000 : 40;

    std::string text = std::format("median:size={}x{}", width, height);
    if (bilateral) {
      text =
          std::format("bilateral:size={},sigma={},sigma_color={}", width, sigma, step.sigma_color);
    } else if (statistic != Statistic::kMedian) {
      text = std::format("{}:size={}x{},shape={}",
                         statistic == Statistic::kMaximum ? "dilate" : "erode", width, height,
                         round ? "disk" : "square");
    }
    const int channels = OneOf(rules.channels);
    Options options{.border = step.border, .border_value = static_cast<float>(step.border_value)};
    if (Between(0, 4) == 0) options.output_type = static_cast<SampleType>(Between(1, 4));
    if (channels > 1 && Between(0, 5) == 0) options.alpha = AlphaMode::kAuto;

    std::vector<Task> tasks;
    for (int images = Between(1, 3); images > 0; --images) {
      const auto side = [&](int most) { return Between(1, Between(0, 2) == 0 ? 6 : most); };
      const int across = side(std::max(8, rules.largest_image * 2 / channels));
      const Shape shape{Between(0, 1) == 0 ? across : (across + 3) / 4 * 4,
                        side(rules.largest_image / 2), channels, type};
      tasks.push_back({Draw(shape), {{text}}, options});
    }
    const std::vector<Image> outputs = Run(tasks);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Shape& shape = tasks[i].input.shape;
      const auto result =
          reference::Compare({{step}, options.alpha.has_value(), width * height > 49 ? 7 : 1},
                             tasks[i].input.view(), outputs[i].view());
      // The others choose a sample, and so do not round.
      const bool exact = !bilateral && outputs[i].shape.type == type && step.border_value != 7.5;
      EXPECT_LE(result.max_error, exact ? 0 : result.tolerance) << std::format(
          "{} on {}x{}x{} of type {}, border {}: {}", text, shape.width, shape.height, channels,
          static_cast<int>(type), static_cast<int>(step.border), result.worst);
    }
  }

  std::mt19937 random_{6};  // NOLINT(bugprone-random-generator-seed): the cases are to repeat
};

TEST_P(Windows, SmallMedians) { Check(150, Statistic::kMedian, {{3, 5, 7}, 160}); }

TEST_P(Windows, LargerMedians) { Check(60, Statistic::kMedian, {{1, 9, 15, 17, 25}, 80}); }

TEST_P(Windows, MediansOfManyTilesAndAroundEachLimit) {
  Check(12, Statistic::kMedian, {{9, 11, 13}, 300, {1, 3}});
  Check(24, Statistic::kMedian, {{31, 49, 51, 63, 113, 115}, 70, {1, 2}});
}

TEST_P(Windows, Extrema) {
  for (const Statistic statistic : {Statistic::kMinimum, Statistic::kMaximum}) {
    Check(70, statistic, {{1, 3, 5, 7, 15}});
    Check(12, statistic, {{3, 31, 33, 61}, 80});
  }
}

TEST_P(Windows, Bilateral) {
  Check(50, Statistic::kBilateral, {{1, 3, 5, 9, 15}, 80});
  Check(10, Statistic::kBilateral, {{7, 31, 33, 35}, 120, {1, 3, 4}});
}

TEST_P(Windows, FarLargerThanTheImageAndThanSharedMemory) {
  for (const Statistic statistic :
       {Statistic::kMedian, Statistic::kMaximum, Statistic::kBilateral}) {
    Check(4, statistic, {{251}, 6, {1, 3}});
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, Windows, ::testing::Values("auto", "cpu"), TestName);

class WindowInstructionSets : public Windows {};

TEST_P(WindowInstructionSets, EachThatThisProcessorHas) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    for (const Statistic statistic :
         {Statistic::kMedian, Statistic::kMinimum, Statistic::kBilateral}) {
      Check(30, statistic, {{3, 5, 7}, 40});
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

INSTANTIATE_TEST_SUITE_P(Kernels, WindowInstructionSets, ::testing::Values("cpu"), TestName);

}  // namespace
}  // namespace sluice::testing
