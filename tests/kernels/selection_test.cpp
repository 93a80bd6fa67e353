// What `auto` chooses, what a named implementation refuses, and the cache of FFT plans.

#include "kernels/cuda/linear/selection.h"

#include <gmock/gmock.h>

#include <limits>

#include "bench/reference/reference.h"
#include "common/base/shared_library.h"
#include "kernels/cuda/enqueue.h"
#include "kernels/cuda/linear/fft_plans.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

void ExpectRight(const Task& task, const Image& output) {
  const Taps taps = task.steps.front().taps.value_or(Taps());
  const reference::Step step{taps.width,
                             taps.height,
                             taps.width / 2,
                             taps.height / 2,
                             {taps.values.begin(), taps.values.end()}};
  const auto result =
      reference::Compare({.steps = {step}, .row_stride = 37}, task.input.view(), output.view());
  EXPECT_LE(result.max_error, result.tolerance) << result.worst;
}

TEST(Named, SaysWhyItCannotRunAKernel) {
  const auto name = [](const char* implementation, const Step& step, bool alpha = false) {
    return [=] {
      const auto plan = Chain({step}, {}).PlanFor({.channels = 4, .alpha = alpha});
      return cuda::Named(implementation, std::get<Correlation>(plan->passes[0].operation),
                         {.load_cufft = cuda::LoadCufft})
          .name;
    };
  };
  EXPECT_THAT(name("separable", DenseStep(3)), ThrowsMessage<Error>(HasSubstr("not the product")));
  EXPECT_THAT(name("running-sum", {"gaussian"}), ThrowsMessage<Error>(HasSubstr("not all equal")));
  EXPECT_THAT(name("shared", {"box:size=97"}), ThrowsMessage<Error>(HasSubstr("shared memory")));
  EXPECT_THAT(name("naive", {"box:size=2001"}), ThrowsMessage<Error>(HasSubstr("at most")));
  EXPECT_THAT(name("fft", {"box"}, true),
              ::testing::Throws<Error>(::testing::Property(
                  &Error::status,
                  ::testing::Field(&Status::suggestions,
                                   ::testing::Contains(Suggestion{"options.alpha", {"plain"}})))));
  EXPECT_EQ(name("variant1", {"box"})(), "coalesced");
  EXPECT_EQ(name("variant2", {"box"})(), "shared");
  EXPECT_EQ(name("variant3", {"box"})(), "register");
  EXPECT_EQ(name("fft", {"box"})(), "fft");  // Which loads cuFFT, with or without a GPU.
}

TEST(SharedLibrary, NamesWhatIsMissing) {
  EXPECT_THAT([] { return SharedLibrary("libcufft.so.1", Reason::kInternal); },
              ThrowsMessage<Error>(HasSubstr("cannot load libcufft.so.1: ")));
  EXPECT_THAT(
      [] { return SharedLibrary("libm.so.6", Reason::kInternal).Find<void()>("cufftCreate"); },
      ThrowsMessage<Error>(HasSubstr("undefined symbol: cufftCreate")));
}

class Automatic : public ImplementationTest {
 protected:
  std::vector<std::string> Chosen(const std::vector<Step>& steps, int side = 64) {
    BatchOutcome outcome;
    Run({{Noise({side, side, 1, SampleType::kF32}), steps}}, &outcome);
    return outcome.implementations;
  }
};

TEST_P(Automatic, ChoosesByTheKernel) {
  EXPECT_THAT(Chosen({DenseStep(11)}), ElementsAre("register"));
  EXPECT_THAT(Chosen({{"gaussian:sigma=3"}}), ElementsAre("separable"));
  EXPECT_THAT(Chosen({{"kernel:taps=1 2 3 4;2 4 6 8;0 0 0 0;3 6 9 12"}}), ElementsAre("separable"));
  EXPECT_THAT(Chosen({{"box:size=1001"}}), ElementsAre("running-sum"));
  EXPECT_THAT(Chosen({DenseStep(99)}), ElementsAre("register"));
  EXPECT_THAT(Chosen({DenseStep(99)}, 1024), ElementsAre("fft"));
}

TEST_P(Automatic, FusesNeighboursThatGain) {
  EXPECT_THAT(Chosen({{"gaussian:sigma=2"}, {"sharpen"}}), ElementsAre("fused", "fused"));
  EXPECT_THAT(Chosen({DenseStep(11), DenseStep(3), {"sobel"}}),
              ElementsAre("register", "fused", "fused"));
  EXPECT_THAT(Chosen({{"box"}, {"box:border=wrap"}}), ElementsAre("register", "register"));
}

TEST_P(Automatic, ImagesWithNanGetTheDirectResultBesideThoseThatAreTransformed) {
  std::vector<Task> tasks;
  for (const float odd : {0.5F, std::numeric_limits<float>::quiet_NaN(),
                          std::numeric_limits<float>::infinity(), 0.25F}) {
    Task& task = tasks.emplace_back(Noise({1100, 900, 1, SampleType::kF32}, tasks.size()),
                                    std::vector{DenseStep(65)});
    reinterpret_cast<float*>(task.input.bytes.data())[444 * 1100 + 555] = odd;
  }
  BatchOutcome outcome;
  const std::vector<Image> outputs = Run(tasks, &outcome);
  EXPECT_THAT(outcome.implementations, ElementsAre("fft"));
  for (std::size_t i = 0; i < tasks.size(); ++i) ExpectRight(tasks[i], outputs[i]);
}

INSTANTIATE_TEST_SUITE_P(Kernels, Automatic, ::testing::Values("auto"), TestName);

class Transforms : public ImplementationTest {};

TEST_P(Transforms, TheLargestKernelOverSeveralGroupsOfTiles) {
  const std::vector<Task> tasks{{Noise({2500, 2300, 2, SampleType::kF32}), {DenseStep(255)}}};
  ExpectRight(tasks.front(), Run(tasks).front());
}

TEST_P(Transforms, ImagesOfAnySizesShareAFewPlans) {
  cuda::PoolAllocator allocator;
  const int made_before = cuda::FftPlans::OfThisThread().made();
  for (int i = 0; i < 100; ++i) {
    const Task task{Image({20 + 7 * i, 700 - 5 * i}), {DenseStep(31)}};
    Image output(task.input.shape);
    const auto plan = PlanOf(task);
    const Work work{plan.get(), task.input.view(), output.view()};
    cuda::Enqueue({&work, 1}, nullptr, allocator);
    cuda::Check(cudaStreamSynchronize(nullptr), "testing");
  }
  EXPECT_LE(cuda::FftPlans::OfThisThread().made() - made_before, 12);
}

TEST_P(Transforms, TheCacheKeepsOnlyThePlansUsedLast) {
  cuda::FftPlans plans;
  for (int count = 2; count < 50; ++count) {
    plans.Get({64, 64}, 1);
    plans.Get({64, 64}, count);
  }
  EXPECT_EQ(plans.made(), 49);
  EXPECT_EQ(plans.size(), cuda::FftPlans::kCapacity);
}

INSTANTIATE_TEST_SUITE_P(Kernels, Transforms, ::testing::Values("fft"), TestName);

}  // namespace
}  // namespace sluice::testing
