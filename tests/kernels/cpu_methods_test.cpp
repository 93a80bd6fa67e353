// The CPU back end has methods for long rows, for narrow images, and for each kind and size of
// window. This holds each to the reference, with every instruction set.

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <random>

#include "bench/reference_job.h"
#include "common/base/names.h"
#include "kernels/cpu/filter.h"
#include "kernels/cpu/nonlinear/median_network.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

// The median of what is not NaN under each window, with a replicated border.
std::vector<double> MediansBesideNans(const Image& image, int width, int height) {
  const Shape& shape = image.shape;
  const std::vector<double> samples = reference::ToDoubles(image.view());
  std::vector<double> medians;
  for (int i = 0; i < std::ssize(samples); ++i) {
    const int pixel = i / shape.channels;
    std::vector<double> present;
    for (int at = 0; at < width * height; ++at) {
      const int x = std::clamp(pixel % shape.width + at % width - width / 2, 0, shape.width - 1);
      const int y = std::clamp(pixel / shape.width + at / width - height / 2, 0, shape.height - 1);
      const double sample = samples[(y * shape.width + x) * shape.channels + i % shape.channels];
      if (!std::isnan(sample)) present.push_back(sample);
    }
    std::ranges::sort(present);
    medians.push_back(present.empty() ? NAN
                                      : static_cast<float>((present[present.size() / 2] +
                                                            present[(present.size() - 1) / 2]) /
                                                           2));
  }
  return medians;
}

class CpuMethods : public ImplementationTest {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  // Each step on long rows, and on a narrow, a flat and an ordinary image. The instruction sets and
  // the types take turns, so that every step meets each of both.
  void Check(const std::vector<std::string>& steps, bool exact = false) {
    const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
    for (const std::string& step : steps) {
      const int shift = Between(0, 3);
      for (int i = 0; i < 16 && !HasFailure(); ++i) {
        const std::int64_t target = targets[(i + i / 4 + shift) % targets.size()];
        hwy::SetSupportedTargetsForTest(target);
        SCOPED_TRACE(hwy::TargetName(target));
        CheckOne(step, ShapeOfKind(i / 4, static_cast<SampleType>(1 + i % 4)), exact);
      }
    }
  }

  int Between(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }

  // Slopes or noise. Some of f32 have a NaN or an infinity, mostly near an edge.
  Image Draw(const Shape& shape) {
    std::vector<double> samples = reference::ToDoubles(Noise(shape, random_()).view());
    const bool slopes = Between(0, 2) == 0;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (shape.type == SampleType::kF32) samples[i] = 200 * samples[i] - 100;
      const std::size_t pixel = i / shape.channels;
      const std::size_t height = (pixel % shape.width + pixel / shape.width) % 200;
      if (slopes) samples[i] = std::trunc(samples[i] / 8) + static_cast<double>(height);
    }
    if (shape.type == SampleType::kF32 && Between(0, 1) == 0) {
      const int x = std::array{0, shape.width - 1, Between(0, shape.width - 1)}[Between(0, 2)];
      samples[(Between(0, shape.height - 1) * shape.width + x) * shape.channels] =
          Between(0, 2) > 0 ? NAN : -INFINITY;
    }
    return {shape, samples};
  }

  // On one thread in the fewest tiles, or on many in small ones.
  static Image RunOn(int threads, const Plan& plan, const Image& input) {
    Image output(plan.OutputShape(input.shape));
    std::vector<std::byte> scratch(cpu::ScratchBytes(plan, input.shape, threads));
    Work work{&plan, input.view(), output.view()};
    work.scratch = scratch.data();
    Cores cores(threads);
    const Cores::Turn turn = cores.Take();
    cpu::Filter({&work, 1}, cores);
    return output;
  }

  void CheckOne(const std::string& step, const Shape& shape, bool exact) {
    Options options{.border = static_cast<Border>(Between(1, 5))};
    if (options.border == Border::kConstant)
      options.border_value = exact || Between(0, 1) == 0 ? 7 : -7.5F;
    if (!exact && Between(0, 4) == 0) options.output_type = SampleType::kF32;
    const bool is_unsigned = shape.type == SampleType::kU8 || shape.type == SampleType::kU16;
    if (is_unsigned && shape.channels > 1 && options.border_value >= 0 && Between(0, 3) == 0)
      options.alpha = AlphaMode::kAuto;
    const Task task{Draw(shape), {{step}}, options};
    SCOPED_TRACE(std::format("{} on {}x{}x{} {}, {} border", step, shape.width, shape.height,
                             shape.channels, Name(shape.type), Name(options.border)));
    const auto plan = PlanOf(task);
    std::optional<reference::Job> job = bench::ReferenceJob({*plan, shape});
    if (!job) FAIL() << "there is no reference";
    const reference::Step& last = job->steps.back();
    job->row_stride =
        (1 + static_cast<int>(shape.samples() * last.taps.size() / (exact ? 200'000 : 2'000'000))) |
        1;
    const Image output = RunOn(1, *plan, task.input);
    const auto result = reference::Compare(*job, task.input.view(), output.view());
    EXPECT_LE(result.max_error, exact ? 0 : result.tolerance) << result.worst;
    const auto finite = [](double sample) { return std::isfinite(sample); };
    if (exact || std::ranges::all_of(reference::ToDoubles(task.input.view()), finite)) {
      const auto same = [](double one, double other) {
        return one == other || (std::isnan(one) && std::isnan(other));
      };
      EXPECT_TRUE(std::ranges::equal(reference::ToDoubles(RunOn(5, *plan, task.input).view()),
                                     reference::ToDoubles(output.view()), same));
    }
  }

 private:
  Shape ShapeOfKind(int kind, SampleType type) {
    const int channels = std::array{1, 1, 2, 3, 3, 4, 5}[Between(0, 6)];
    if (kind == 0) {
      const int bytes = Between(0, 3) == 0 ? 4096 : Between(2500, 9000);
      return {bytes / channels / static_cast<int>(SampleBytes(type)), Between(6, 23), channels,
              type};
    }
    if (kind == 1)
      return {Between(1, Between(0, 1) == 0 ? 3 : 20), Between(100, 500), channels, type};
    if (kind == 2) return {Between(100, 500), Between(1, 3), channels, type};
    return {Between(20, 150) / channels + 1, Between(40, 130), channels, type};
  }

  std::mt19937 random_{11};  // NOLINT(bugprone-random-generator-seed): the cases are to repeat
};

TEST_P(CpuMethods, SmallKernels) {
  Check({"gaussian:size=3", "gaussian:size=5,sigma=1.3", "gaussian:size=7", "sobel",
         "scharr:axis=y", "laplacian", "emboss", "sharpen:size=3", "sharpen:size=5",
         "kernel:taps=1 2 4;2 4 8;3 6 12"});
  Check({"kernel:taps=1 2 0 -2 -1;1 2 0 -2 -1;2 4 0 -4 -2;-1 -2 0 2 1;0 0 0 0 0,anchor_y=4"});
}

TEST_P(CpuMethods, LongAndSparseKernels) {
  Check({"gaussian:sigma=3", "gaussian:sigma=20,size=91x31", "motion:length=9,angle=30",
         "motion:length=71,angle=50", "disk:radius=2", "disk:radius=7,scale=0.5"});
}

TEST_P(CpuMethods, Boxes) {
  Check({"box", "box:size=5", "box:size=4x9", "box:size=16", "box:size=17", "box:size=30x1",
         "box:size=1x30", "box:size=45x23,offset=3", "box:size=119x7", "box:size=3x300"});
}

TEST_P(CpuMethods, Extrema) {
  Check({"erode", "dilate:size=5", "erode:size=7", "dilate:size=11x3", "erode:size=3x13",
         "dilate:size=29", "erode:size=113x1", "dilate:size=1x45", "dilate:shape=disk",
         "erode:size=5,shape=disk", "dilate:size=7,shape=disk", "erode:size=9,shape=disk",
         "dilate:size=21x9,shape=disk", "erode:size=3x15,shape=disk"},
        /*exact=*/true);
}

TEST_P(CpuMethods, Medians) {
  Check({"median", "median:size=5", "median:size=7", "median:size=9", "median:size=3x11",
         "median:size=13x1", "median:size=13", "median:size=19", "median:size=41x5",
         "median:size=1x61"},
        /*exact=*/true);
}

TEST_P(CpuMethods, Bilateral) {
  Check({"bilateral:size=3,sigma_color=40", "bilateral:size=7,sigma=2,sigma_color=9000"});
}

TEST_P(CpuMethods, Resizes) {
  Check({"resize:factor=0.4", "resize:factor=1.3,method=linear", "resize:factor=0.3,method=area",
         "resize:width=3,height=2,stretch=1"});
}

TEST_P(CpuMethods, ShrinksByWholeBlocks) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const int block : {2, 3, 4, 5, 16, 17}) {
      for (int channels = 1; channels <= 5; ++channels) {
        const int width = Between(1, 70);
        const Shape shape{width * block, 3 * block, channels,
                          static_cast<SampleType>(Between(1, 4))};
        CheckOne("resize:method=area,width=" + std::to_string(width), shape, false);
      }
    }
  }
}

TEST_P(CpuMethods, AVeryLargeBoxKeepsItsAccuracyAndStaysFinite) {
  for (const auto& [type, value] : {std::pair(SampleType::kF32, 0.1),
                                    {SampleType::kF32, 3e38},
                                    {SampleType::kU8, 255},
                                    {SampleType::kU16, 65535},
                                    {SampleType::kI16, -32768}}) {
    const Shape shape{2100, 3, 1, type};
    for (const char* step :
         {"box:size=181", "box:size=183", "box:size=9x8191", "box:size=8191x9", "box:size=2903"}) {
      for (const double mean : Filter({shape, std::vector(shape.samples(), value)}, {step})) {
        ASSERT_NEAR(mean / value, 1, 1e-5) << step << " on " << value;
      }
    }
  }
}

TEST_P(CpuMethods, ATransformOfANarrowImageIsTheSameOnAnyThreads) {
  const Task task{Noise({100, 3000, 1, SampleType::kF32}), {DenseStep(51)}};
  EXPECT_TRUE(RunOn(1, *PlanOf(task), task.input).bytes ==
              RunOn(4, *PlanOf(task), task.input).bytes);
}

TEST_P(CpuMethods, ABoxFarWiderThanItsImageTakesLittleMemory) {
  const Shape shape{16, 16, 512, SampleType::kF32};
  EXPECT_LT(cpu::ScratchBytes(*PlanOf({Image(shape), {{"box:size=4095"}}}), shape, 1), 400 << 20);
}

TEST_P(CpuMethods, MediansLeaveNansOut) {
  for (const auto& [width, height] : {std::pair(3, 3), {7, 7}, {11, 5}, {19, 19}}) {
    const Shape shape{Between(150, 200), 45, Between(1, 2), SampleType::kF32};
    std::vector<double> samples = reference::ToDoubles(Noise(shape).view());
    for (int i = 20 * shape.width * shape.channels; i < std::ssize(samples); ++i) {
      if (Between(0, 3) == 0 || i / shape.channels % shape.width < 30) samples[i] = NAN;
    }
    const Image input(shape, samples);
    const std::vector<double> got = Filter(
        input, {std::format("median:size={}x{},missing=fill,border=replicate", width, height)});
    const std::vector<double> wanted = MediansBesideNans(input, width, height);
    for (std::size_t i = 0; i < got.size(); ++i) {
      ASSERT_TRUE(got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i])))
          << width << " at " << i;
    }
  }
}

// Its cell has more samples than 16 bits can count in steps of 64.
TEST_P(CpuMethods, AMedianOfMillionsOfSamples) {
  const Image input = Noise({3, 2, 1, SampleType::kU16});
  const reference::Job job{
      {reference::WindowStep(reference::Statistic::kMedian, 1501, 1501, false)}};
  EXPECT_EQ(
      reference::Compare(job, input.view(), Run({{input, {{"median:size=1501"}}}}).front().view())
          .max_error,
      0);
}

TEST_P(CpuMethods, IntegersAreSubtractedAndMixedAsFloatsAre) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const SampleType type :
         {SampleType::kU8, SampleType::kU16, SampleType::kI16, SampleType::kF32}) {
      const Image input = Noise({Between(1, 200), 9, 3, type});
      const std::vector<double> samples = reference::ToDoubles(input.view());
      const std::vector<double> medians = Filter(input, {"median"});
      const std::vector<double> rest = Filter(input, {"median:subtract=1"});
      const std::vector<double> grey = Filter(input, {"grey"});
      const double most = type == SampleType::kI16 ? 32767 : 65535;
      const double least = type == SampleType::kU8 || type == SampleType::kU16 ? 0 : -32768;
      for (std::size_t i = 0; i < samples.size(); ++i) {
        ASSERT_EQ(rest[i], static_cast<float>(std::clamp(samples[i] - medians[i], least, most)));
        const double* pixel = &samples[i - i % 3];
        ASSERT_NEAR(grey[i / 3], 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2],
                    type == SampleType::kF32 ? 1e-6 : 0.52);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, CpuMethods, ::testing::Values("cpu"), TestName);

// A network of comparisons that is right for zeros and ones is right for any values.
TEST(MedianNetwork, FindsTheMedianOfZerosAndOnesAtEverySize) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): the cases are to repeat
  for (int size = 0; size < 81; ++size) {
    const int width = size % 9 * 2 + 1;
    const int height = size / 9 * 2 + 1;
    const cpu::MedianNetwork network = cpu::MedianNetworkBuilder::Build(width, height, 16);
    std::vector<std::uint32_t> bits((network.outputs + height - 1) * width);  // 32 cases at once.
    std::ranges::generate(bits, std::ref(random));
    std::vector<std::uint32_t> slots(network.slots);
    int outputs = 0;
    for (const auto [kind, a, b, low, high] : network.steps) {
      if (kind == cpu::NetworkStep::Kind::kLoad) {
        slots[low] = bits[b * width + a];
      } else if (kind == cpu::NetworkStep::Kind::kExchange) {
        std::tie(slots[low], slots[high]) = std::pair(slots[a] & slots[b], slots[a] | slots[b]);
      } else {
        ++outputs;
        const auto window = std::span(bits).subspan(b * width, width * height);
        for (std::uint32_t bit = 1; bit != 0; bit *= 2) {
          const auto ones =
              std::ranges::count_if(window, [bit](std::uint32_t all) { return (all & bit) != 0; });
          ASSERT_EQ((slots[a] & bit) != 0, ones > width * height / 2) << width << "x" << height;
        }
      }
    }
    EXPECT_EQ(outputs, 16);
  }
}

}  // namespace
}  // namespace sluice::testing
