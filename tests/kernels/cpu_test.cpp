// What only the CPU back end has: sweeps of fused passes, and its transform.

#include <gmock/gmock.h>
#include <hwy/targets.h>
#include <malloc.h>

#include <cmath>
#include <format>
#include <future>
#include <limits>
#include <thread>

#include "common/base/cores.h"
#include "common/base/names.h"
#include "kernels/cpu/cpu_backend.h"
#include "kernels/cpu/dispatch.h"
#include "kernels/cpu/filter.h"
#include "kernels/cpu/schedule.h"
#include "tests/kernels/harness.h"
#include "tests/kernels/random_case.h"

namespace sluice::testing {
namespace {

using ::testing::SizeIs;

Image NoiseOf(const Shape& shape) { return Noise(shape, 7); }

// Zero under a sanitizer.
std::size_t HeapBytes() {
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

class Cpu : public ImplementationTest {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  [[nodiscard]] cpu::Schedule ScheduleOf(const std::vector<Step>& steps, const Shape& shape,
                                         const Options& options = {}) {
    return {
        *plans_.emplace_back(PlanOf({Image({1, 1, shape.channels, shape.type}), steps, options})),
        shape};
  }

  [[nodiscard]] bool Transforms(const Task& task) const {
    return !cpu::TilingOfPass({*PlanOf(task), task.input.shape}, 0).takes_any_tile;
  }

  void ExpectRight(const Task& task, reference::Job job, int row_stride) {
    job.row_stride = row_stride;
    const auto result = reference::Compare(job, task.input.view(), Run({task}).front().view());
    EXPECT_LE(result.max_error, result.tolerance) << result.worst;
  }

 private:
  std::vector<std::shared_ptr<const Plan>> plans_;  // That schedules borrow.
};

TEST_P(Cpu, AShortChainNeedsNoWholeImageBetweenItsSteps) {
  const Shape frame{1920, 1080, 3, SampleType::kU8};
  const std::vector<Step> steps{{"median"}, {"gaussian:sigma=2"}, {"sharpen:threshold=3"}};
  EXPECT_THAT(ScheduleOf(steps, frame).sweeps, SizeIs(1));
  EXPECT_EQ(ScheduleOf(steps, frame).scratch_bytes, 0);
  EXPECT_THAT(ScheduleOf(steps, frame, {.border = Border::kWrap}).sweeps, SizeIs(3));
  // However long it is, a few images take turns.
  EXPECT_LE(ScheduleOf(std::vector<Step>(20, {"gaussian:sigma=20"}), frame).scratch_bytes,
            2 * frame.samples() * sizeof(float));
}

TEST_P(Cpu, OneImageHasTilesForManyThreads) {
  const cpu::Schedule schedule = ScheduleOf({{"gaussian:sigma=2"}}, {1920, 1080, 3});
  EXPECT_GE(schedule.sweeps.front().Tiles(64).size(), 60);
}

TEST_P(Cpu, ImagesShareTheTapsAndSpectraOfAKernel) {
  const auto backend = MakeCpuBackend(std::make_shared<Cores>(1));
  const Task task{NoiseOf({128, 128, 1, SampleType::kF32}), {{"disk:radius=100"}}};
  ASSERT_TRUE(Transforms(task));
  const auto plan = PlanOf(task);
  std::vector<Image> outputs(50, task.input);
  std::size_t most = 0;
  const auto measure = [&] {
    most = std::max(most, HeapBytes());
    return false;
  };
  std::vector<Work> batch;
  batch.reserve(outputs.size());
  for (Image& output : outputs) {
    batch.push_back({plan.get(), task.input.view(), output.view()});
    batch.back().cancelled = measure;
  }
  const std::size_t before = HeapBytes();
  backend->MakeLane()->Run(batch, Backlog::kNone);
  EXPECT_LT(most, before + (8 << 20));
}

TEST_P(Cpu, ThePassesOfADeconvolutionShareASparseOrATransposedKernel) {
  Taps taps{101, 101, std::vector<float>(101 * 101)};
  for (std::size_t i = 0; i < taps.values.size(); i += 3) taps.values[i] = 1;
  for (const Shape& shape :
       {Shape{20, 4, 1, SampleType::kF32}, Shape{4, 20, 1, SampleType::kF32}}) {
    const Task task{NoiseOf(shape), {{"deconvolve:iterations=200,missing=spread", taps}}};
    const auto plan = PlanOf(task);
    Image output = task.input;
    std::vector<std::byte> scratch(cpu::ScratchBytes(*plan, shape, 1));
    std::size_t most = 0;
    Work work{plan.get(), task.input.view(), output.view()};
    work.scratch = scratch.data();
    work.cancelled = [&] {
      most = std::max(most, HeapBytes());
      return false;
    };
    const std::size_t before = HeapBytes();
    MakeCpuBackend(std::make_shared<Cores>(1))->MakeLane()->Run({&work, 1}, Backlog::kNone);
    EXPECT_LT(most, before + (8 << 20));
  }
}

TEST_P(Cpu, TheWeightsOfALongResizeCountAsScratch) {
  const auto plan = PlanOf({Image({1, 1, 1, SampleType::kU8}), {{"resize:factor=0.5"}}});
  // Lanczos has six weights for each input that it shrinks.
  constexpr int kLength = 20'000'000;
  EXPECT_GT(cpu::ScratchBytes(*plan, {1, kLength, 1}, 3), 6 * sizeof(float) * kLength);
  EXPECT_GT(cpu::ScratchBytes(*plan, {kLength, 1, 1}, 3), 6 * sizeof(float) * kLength);
}

TEST_P(Cpu, OnlyBriefWorkGoesOnWithoutACore) {
  const auto cores = std::make_shared<Cores>(1);
  const auto backend = MakeCpuBackend(cores);
  const auto run = [&](int rows) {
    const Task task{NoiseOf({64, rows, 1, SampleType::kF32}), {{"box"}}};
    const auto plan = PlanOf(task);
    Image output = task.input;
    Work work{plan.get(), task.input.view(), output.view()};
    work.cancelled = [rows] {  // Asked for each tile.
      std::this_thread::sleep_for(std::chrono::milliseconds(rows / 20));
      return false;
    };
    backend->MakeLane()->Run({&work, 1}, Backlog::kNone);
  };
  Cores::Turn other = cores->Take();
  const auto lengthy = std::async(std::launch::async, run, 400);
  EXPECT_EQ(lengthy.wait_for(std::chrono::milliseconds(500)), std::future_status::timeout);
  const auto brief = std::async(std::launch::async, run, 10);
  EXPECT_EQ(brief.wait_for(std::chrono::seconds(20)), std::future_status::ready);
  other.reset();
}

// Floats pass between steps unrounded, so a chain must equal its steps one by one, to the bit.
TEST_P(Cpu, FusedStepsEqualSeparateOnesAcrossTiles) {
  const std::vector<std::vector<std::string>> chains{
      {"median:size=3", "kernel:taps=1 2 3 4;5 0 7 8;2 1 0 9,anchor_x=0,anchor_y=2", "erode"},
      {"kernel:taps=1 2 3 4 5 9;5 6 7 8 1 1,anchor_x=5,anchor_y=0", "tophat:size=5", "box:size=4"},
      {"resize:width=700", "sharpen:sigma=1,threshold=0.1", "sobel", "bilateral:size=3"}};
  const Image input = NoiseOf({1100, 251, 3, SampleType::kF32});
  for (const std::vector<std::string>& chain : chains) {
    for (const Border border : {Border::kMirror, Border::kReflect, Border::kReplicate,
                                Border::kConstant, Border::kWrap}) {
      const Options options{.border = border, .border_value = 0.5};
      Task whole{input, {}, options};
      Image expected = input;
      for (const std::string& text : chain) {
        whole.steps.push_back({text});
        expected = Run({{expected, {{text}}, options}}).front();
      }
      EXPECT_TRUE(Run({whole}).front().bytes == expected.bytes) << chain[0] << Name(border);
    }
  }
}

TEST_P(Cpu, TransformsMatchTheReferenceWithEachInstructionSet) {
  std::uint32_t seed = 0;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (int count = 0; count < 6;) {
      ASSERT_LT(++seed, 2000) << "nothing is transformed";
      const Case drawn = RandomCase(seed, {.kinds = {StepKind::kDense, StepKind::kBlur},
                                           .steps = 1,
                                           .largest_kernel = 100,
                                           .largest_side = 350});
      if (!Transforms(drawn.tasks.front())) continue;
      SCOPED_TRACE(drawn.description);
      ExpectRight(drawn.tasks.front(), drawn.jobs.front(), 43);
      ++count;
    }
  }
}

TEST_P(Cpu, ATransformKeepsNanAndOverflowInTheirWindows) {
  constexpr int kSide = 41;
  Taps taps{kSide, kSide, std::vector(kSide * kSide, 0.5F / (kSide * kSide))};
  taps.values[3] += 0.5;  // Not of rank one.
  const Shape shape{2301, 400, 1, SampleType::kF32};
  for (const float odd : {1.0F, kNaN, std::numeric_limits<float>::infinity(), -3.4e38F}) {
    std::vector<double> samples(shape.samples(), 1);
    samples[200 * shape.width + 1150] = odd;
    const Task task{{shape, samples}, {{"kernel", taps}}};
    ASSERT_TRUE(Transforms(task));
    const std::vector<double> got = reference::ToDoubles(Run({task}).front().view());
    for (int i = 0; i < std::ssize(got); ++i) {
      const int distance =
          std::max(std::abs(i % shape.width - 1150), std::abs(i / shape.width - 200));
      ASSERT_EQ(std::abs(got[i] - 1) < 1e-5, odd == 1 || distance > kSide / 2)
          << odd << " at " << i;
    }
  }
}

// Rows this long go from the registers to the output, and shorter ones through a buffer.
TEST_P(Cpu, EveryWayOutRoundsAndSaturatesAlike) {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  const std::vector<double> odd{kNaN,  -kInf, -3e9, -0.6, 0.5, 1.5,
                                254.5, 255.5, 7e4,  2e7,  3e9, kInf};
  const std::vector<std::pair<SampleType, std::vector<double>>> wanted{
      {SampleType::kU8, {0, 0, 0, 0, 0, 2, 254, 255, 255, 255, 255, 255}},
      {SampleType::kU16, {0, 0, 0, 0, 0, 2, 254, 256, 65535, 65535, 65535, 65535}},
      {SampleType::kI16, {0, -32768, -32768, -1, 0, 2, 254, 256, 32767, 32767, 32767, 32767}}};
  const auto repeated = [](const std::vector<double>& values) {
    std::vector<double> samples;
    for (int i = 0; i < 19 * 7; ++i) samples.insert(samples.end(), values.begin(), values.end());
    return samples;
  };
  const Image input({19 * 12, 7, 1, SampleType::kF32}, repeated(odd));
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const auto& [type, values] : wanted) {
      EXPECT_EQ(Filter(input, {"kernel:taps=1"}, {.output_type = type}), repeated(values))
          << hwy::TargetName(target) << " " << Name(type);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, Cpu, ::testing::Values("cpu"), TestName);

}  // namespace
}  // namespace sluice::testing
