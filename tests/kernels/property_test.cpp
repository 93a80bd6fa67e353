// Holds every implementation to the double-precision reference on seeded random batches.

#include <hwy/targets.h>

#include <algorithm>
#include <cstdlib>

#include "kernels/cuda/ladder/rungs.h"
#include "kernels/cuda/linear/selection.h"
#include "tests/kernels/harness.h"
#include "tests/kernels/random_case.h"

namespace sluice::testing {
namespace {

// Fewer cases, for runs under compute-sanitizer.
int PercentOfCases() {
  const char* text = std::getenv("SLUICE_CASES_PERCENT");
  return text != nullptr ? std::stoi(text) : 100;
}

class Property : public ImplementationTest {
 protected:
  // Checks `count` cases, drawing others in place of those that the implementation refuses.
  void Check(int count, CaseRules rules) {
    count = (count * PercentOfCases() + 99) / 100;
    rules.finite = GetParam() == "fft";
    if (GetParam() == "running-sum") rules.kinds = {StepKind::kBox};
    if (GetParam() == "separable") {
      std::ranges::replace(rules.kinds, StepKind::kDense, StepKind::kRankOne);
    }
    for (int tries = 0; count > 0 && !HasFailure(); ++tries) {
      ASSERT_LT(tries, 2000) << "the implementation refuses nearly everything";
      Case drawn = RandomCase(++seed_, rules);
      // Taps that are all but zero may make one image's kernel separable, or a blur, by chance.
      const auto plan = PlanOf(drawn.tasks.front());
      const auto alike = [&](const Task& task) { return PlanOf(task)->BatchesWith(*plan); };
      if (!CanRun(drawn.tasks.front()) || !std::ranges::all_of(drawn.tasks, alike)) continue;
      Verify(drawn);
      --count;
    }
  }

  void Verify(const Case& drawn) {
    SCOPED_TRACE(drawn.description);
    const std::vector<Image> outputs = Run(drawn.tasks);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto result =
          reference::Compare(drawn.jobs[i], drawn.tasks[i].input.view(), outputs[i].view());
      EXPECT_LE(result.max_error, result.tolerance) << "image " << i << ": " << result.worst;
    }
  }

 private:
  std::uint32_t seed_ = 0;
};

TEST_P(Property, AnySizeKernelBorderTypeAndChain) { Check(300, {}); }

TEST_P(Property, ImagesOfSeveralTiles) { Check(20, {.largest_kernel = 12, .largest_side = 600}); }

TEST_P(Property, LargeKernels) { Check(40, {.steps = 1, .largest_kernel = 90}); }

// More images than one step of the search for a block's image covers, and than two.
TEST_P(Property, ManyImagesInOneBatch) {
  Case all = RandomCase(1, {.kinds = {StepKind::kBox}, .steps = 1, .size = 5, .plain = true});
  all.tasks.resize(1, all.tasks.front());
  for (int i = 1; i < 1100; ++i) {
    Task& task = all.tasks.emplace_back(all.tasks.front());
    task.input =
        Image({1 + i * 7 % 150, 1 + i % 5, task.input.shape.channels, task.input.shape.type});
    reference::FillWithNoise(task.input.view(), i);
  }
  all.tasks.erase(all.tasks.begin());
  all.jobs.assign(all.tasks.size(), reference::Job(all.jobs.front()));
  Verify(all);
}

// More sets of taps than get a launch each.
TEST_P(Property, EveryImageWithTapsOfItsOwn) {
  if (GetParam() == "running-sum") GTEST_SKIP() << "it refuses this kind of kernel";
  Case all;
  for (int i = 0; i < 20; ++i) {
    const Taps taps{3, 3, {1, 2, 1, 2.0F * i, 4.0F * i, 2.0F * i, -3, -6, -3}};
    all.tasks.push_back({Noise({130 + i, 35, 2, kF32}, i), {{"kernel", taps}}});
    all.jobs.push_back({{{3, 3, 1, 1, {taps.values.begin(), taps.values.end()}}}});
  }
  Verify(all);
}

INSTANTIATE_TEST_SUITE_P(Kernels, Property, ::testing::ValuesIn(EveryImplementation()), TestName);

// For the implementations that have code of their own for some sizes and formats.
class SizeProperty : public Property {};

TEST_P(SizeProperty, EverySquareSize) {
  for (int size = 1; size <= 35; ++size) {
    for (const StepKind kind : {StepKind::kDense, StepKind::kRankOne}) {
      CaseRules rules{
          .kinds = {kind}, .steps = 1, .size = size, .largest_side = 140, .plain = true};
      Check(1, rules);
      rules.width_multiple = 8;
      rules.type = SampleType::kF32;
      rules.channels = 1;
      Check(2, rules);
      CaseRules stack = rules;
      stack.one_size = true;
      stack.largest_side = 400;
      Check(size <= 21 ? 4 : 0, stack);
      rules.type = SampleType::kU8;
      rules.largest_side = 300;
      for (const int channels : {1, 3, 4}) {
        rules.channels = channels;
        Check(size <= 13 ? 3 : 0, rules);
      }
    }
  }
}

TEST_P(SizeProperty, ChainsOfSmallSquareKernels) {
  for (const int size : {3, 5, 7, 9, 11, 13, 15, 17}) {
    Check(size <= 7 ? 25 : 6, {.kinds = {StepKind::kDense, StepKind::kGaussian, StepKind::kSharpen},
                               .steps = size <= 5 ? 3 : 2,
                               .size = size,
                               .largest_side = 260});
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, SizeProperty,
                         ::testing::Values("auto", "register", "separable", "tensor", "cpu"),
                         TestName);

class StudyProperty : public Property {};

TEST_P(StudyProperty, MatchTheReference) {
  Check(30, {.steps = 1, .size = cuda::kStudiedSize});
  Check(GetParam().starts_with("register:outputs") ? 0 : 60, {});
}

INSTANTIATE_TEST_SUITE_P(Kernels, StudyProperty, ::testing::ValuesIn(cuda::StudyNames()), TestName);

class InstructionSets : public Property {};

TEST_P(InstructionSets, EachThatThisProcessorHas) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    Check(40, {});
  }
  hwy::SetSupportedTargetsForTest(0);
}

INSTANTIATE_TEST_SUITE_P(Kernels, InstructionSets, ::testing::Values("cpu"), TestName);

}  // namespace
}  // namespace sluice::testing
