// The kernels that take all channels of a row at once, at widths that leave rows unaligned and on
// images of many tiles.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <random>

#include "bench/reference_job.h"
#include "common/base/names.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

class WholeRows : public ImplementationTest {
 protected:
  struct Rules {
    std::vector<SampleType> types{kU8, kU8, kU16, kI16};
    std::vector<int> channels{1, 2, 3, 4};
    bool alpha = false;
    int count = 10;
    std::vector<SampleType> outputs{kU8, kU16, kI16, kF32};
  };

  void Check(const std::vector<Step>& steps, const Rules& rules) {
    for (int i = 0; i < rules.count && !HasFailure(); ++i) {
      const SampleType type = OneOf(rules.types);
      Options options{.border = static_cast<Border>(1 + i % 5),
                      .border_value = OneOf<float>({0, 0, 9})};
      if (rules.alpha) options.alpha = AlphaMode::kAuto;
      if (Between(0, 3) == 0) options.output_type = OneOf(rules.outputs);
      const int channels = OneOf(rules.channels);
      std::vector<Task> tasks;
      for (const int most : {560 / channels, 40}) {
        const int width = Between(0, 3) == 0 ? RoundUp(Between(1, most), 16) : Between(1, most);
        const int height = Between(1, width < 200 ? 210 : 50);
        tasks.push_back({Draw({width, height, channels, type}, rules.alpha), steps, options});
      }
      Verify(tasks);
    }
  }

  void Verify(const std::vector<Task>& tasks) {
    const std::vector<Image> outputs = Run(tasks);
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const Task& task = tasks[i];
      const Shape& shape = task.input.shape;
      Task unscaled = task;  // The reference maps the range itself.
      unscaled.options.output_type = shape.type;
      const auto plan = PlanOf(unscaled);
      reference::Job job = bench::ReferenceJob({*plan, shape}).value_or(reference::Job{});
      job.row_stride = job.steps.at(0).taps.size() > 500 ? 7 : 1;
      const auto result = reference::Compare(job, task.input.view(), outputs[i].view());
      EXPECT_LE(result.max_error, result.tolerance) << std::format(
          "{} on {}x{}x{} of {} to {}, {} {}: {}", task.steps.front().text, shape.width,
          shape.height, shape.channels, Name(shape.type), Name(outputs[i].shape.type),
          Name(task.options.border), task.options.border_value, result.worst);
    }
  }

  static Step Blur(int size) {
    Step step = DenseStep(size);
    step.text += ":normalize=1";
    return step;
  }

 private:
  int Between(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  template <class T>
  T OneOf(const std::vector<T>& values) {
    return values[Between(0, std::ssize(values) - 1)];
  }

  // With alpha, a few opaque pixels lie among faint and hidden ones.
  Image Draw(const Shape& shape, bool alpha) {
    std::vector<double> samples = reference::ToDoubles(Noise(shape, random_()).view());
    for (std::size_t i = shape.channels - 1; alpha && i < samples.size(); i += shape.channels) {
      samples[i] = Between(0, 200) == 0 ? std::abs(samples[i]) : Between(0, 2);
    }
    if (shape.type == kF32 && !alpha && Between(0, 1) == 0) {
      samples[Between(0, std::ssize(samples) - 1)] = NAN;
    }
    return {shape, samples};
  }

  std::mt19937 random_{16};  // NOLINT(bugprone-random-generator-seed): the cases are to repeat
};

TEST_P(WholeRows, DenseKernelsOnBytes) {
  for (const int size : {3, 5, 7, 9, 11, 17, 19, 25, 31, 35, 51, 65}) {
    Check({Blur(size)}, {.types = {kU8}, .count = size <= 7 ? 15 : (size < 40 ? 5 : 2)});
  }
  Check({{"disk:radius=6"}}, {.types = {kU8}});
  Check({{"gabor:sigma=3,angle=30,offset=128,subtract=1"}}, {.types = {kU8}});
}

TEST_P(WholeRows, KernelsOfRankOne) {
  for (const char* step : {"gaussian:sigma=2", "gaussian:sigma=4,sigma_y=1", "gaussian:sigma=8",
                           "gaussian:sigma=12", "box:size=97x10", "box:size=1x30", "sharpen",
                           "sharpen:sigma=3", "highpass:sigma=5,offset=99"}) {
    Check({{step}}, {});
  }
}

TEST_P(WholeRows, ChainsSeeEachStepsOwnBorder) {
  const std::vector<std::vector<Step>> chains{
      {{"gaussian:sigma=2"}, {"sharpen"}},
      {{"sharpen:sigma=2"}, {"gaussian:sigma=3"}},
      {{"gaussian"}, {"box:size=4x7"}, {"sobel:axis=x,offset=128"}},
      {{"box:size=6x3"}, {"gaussian:sigma=4,border=replicate"}},
      {{"gaussian:offset=10"}, {"box:size=9"}}};
  for (const std::vector<Step>& chain : chains) Check(chain, {.count = 15});
}

TEST_P(WholeRows, BlursKeepTheColourOfFaintPixels) {
  for (const char* step : {"gaussian:sigma=2", "gaussian:sigma=4", "box:size=61x5",
                           "gaussian:size=91,sigma=9", "disk:radius=9"}) {
    Check({{step}}, {.types = {kU8, kU16}, .channels = {2, 4}, .alpha = true});
  }
}

TEST_P(WholeRows, AnAbsoluteValueEndsAChain) {
  const Image image = Noise({131, 150, 3});
  std::vector<double> wanted = Filter(image, {"gaussian", "sobel:axis=y"}, {.output_type = kF32});
  for (double& value : wanted) value = std::min(255.0, std::abs(value) / 2 + 3);
  EXPECT_THAT(Filter(image, {"gaussian", "sobel:axis=y,abs=1,scale=0.5,offset=3"}),
              ::testing::Pointwise(::testing::DoubleNear(0.53), wanted));
}

TEST_P(WholeRows, Resizes) {
  for (const char* step : {"resize:factor=0.333", "resize:factor=1", "resize:factor=0.06",
                           "resize:factor=0.21,method=area", "resize:factor=0.7,method=linear",
                           "resize:width=500,height=31,stretch=1"}) {
    Check({{step}}, {.types = {kU8, kU16, kI16, kF32}, .channels = {1, 2, 3, 4, 7, 40}});
    // As a float, a colour has no bound where the lobes cancel alpha.
    Check({{step}}, {.types = {kU8, kU16},
                     .channels = {2, 4, 5},
                     .alpha = true,
                     .count = 5,
                     .outputs = {kU8, kU16}});
  }
  Verify({{Noise({1919, 70, 3}), {{"resize:width=640"}}},
          {Noise({130, 9, 3}), {{"resize:width=640"}}}});
}

INSTANTIATE_TEST_SUITE_P(Kernels, WholeRows, ::testing::Values("auto", "tensor"), TestName);

}  // namespace
}  // namespace sluice::testing
