// What the steps of whole jobs must do in a batch, in parts and in few launches. Their values are
// checked in tests/server.

#include <gmock/gmock.h>

#include "bench/reference/reference.h"
#include "common/base/text.h"
#include "common/plan/sized_plan.h"
#include "kernels/cpu/schedule.h"
#include "kernels/cuda/schedule.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

std::vector<Step> StepsIn(std::string_view chain) {
  std::vector<Step> steps;
  for (const std::string_view text : Split(chain, '|')) steps.push_back({std::string(text)});
  return steps;
}

constexpr auto kJobChains = std::to_array<std::string_view>(
    {"rotate:cw=90|pad:width=700,height=700,border=mirror",
     "pad:width=640,height=640,value=3|median",
     "resize:factor=0.3,method=nearest|flip:direction=vertical", "bin:size=3|gamma:power=2",
     "gamma:power=2|resize:width=20,height=20,fit=cover|clamp:high=99|rgb",
     "gamma:power=2|gaussian|sharpen|normalize", "crop:x=1,y=2,width=3,height=3|channels:pick=0 0",
     "contrast|threshold", "threshold", "clahe:tiles=3x2", "guided", "nlmeans:search=5",
     "nlmeans:patch=11,search=3", "median:size=7,shape=disk",
     "percentile:rank=9,size=5,channel=0"});

class WholeJobs : public ImplementationTest {};

TEST_P(WholeJobs, ImagesOfAnySizesInOneBatchAreAsTheyAreAlone) {
  for (const std::string_view chain : kJobChains) {
    for (const auto& [channels, type] : {std::pair(1, kU16), {3, kU8}, {4, kU8}}) {
      std::vector<Task> tasks;
      for (const auto& [width, height] : {std::pair(5, 300), {531, 70}, {64, 64}, {64, 64}}) {
        tasks.push_back({.input = Noise({width, height, channels, type}, tasks.size()),
                         .steps = StepsIn(chain),
                         .options = {.alpha = channels == 4 ? AlphaMode::kAuto : AlphaMode::kPlain,
                                     .linear = channels == 3},
                         .orientation = 6});
      }
      const std::vector<Image> together = Run(tasks);
      for (std::size_t i = 0; i < tasks.size(); ++i) {
        ASSERT_TRUE(::testing::Value(
            reference::ToDoubles(together[i].view()),
            ::testing::Pointwise(::testing::DoubleNear(1),
                                 reference::ToDoubles(Run({tasks[i]}).front().view()))))
            << chain << ", " << channels << " channels, image " << i;
      }
    }
  }
}

TEST_P(WholeJobs, APartOfTheResultDependsOnlyOnItsInputRect) {
  for (const std::string_view chain : kJobChains) {
    Task task{.input = Noise({300, 200, 3}), .steps = StepsIn(chain), .orientation = 7};
    const Image whole = Run({task}).front();
    const Rect part{whole.shape.width / 3, whole.shape.height / 2, 1 + whole.shape.width / 4, 1};
    const Rect needed = SizedPlan(*PlanOf(task), task.input.shape).InputRect(part);
    Paste(Cut(std::exchange(task.input, Noise({300, 200, 3}, 2)), needed), needed, task.input);
    EXPECT_EQ(Cut(Run({task}).front(), part).bytes, Cut(whole, part).bytes) << chain;
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, WholeJobs, ::testing::Values("auto", "cpu"), TestName);

TEST(PointOperations, ShareTheLaunchOfTheKernelBesideThem) {
  constexpr Shape kPhoto{4032, 3024, 3};
  const auto launches = [&](std::string_view steps, const Options& options) {
    const auto plan = Chain(StepsIn(steps), options).PlanFor({.channels = 3});
    const Work work{plan.get(), {.shape = kPhoto}, {.shape = plan->OutputShape(kPhoto)}};
    return cuda::Schedule({&work, 1}, {.sm = 90, .shared_bytes = 200 << 10}).groups().size();
  };
  EXPECT_EQ(launches("gaussian:sigma=2", {.linear = true}), 1);
  EXPECT_EQ(launches("resize:width=256,height=256,fit=cover", {.linear = true}), 1);
  EXPECT_EQ(launches("resize:width=256|crop:width=99,height=99|normalize:std=1 2 3", {}), 1);
  EXPECT_EQ(launches("clamp:low=9|grey|gamma:power=2|threshold:value=9", {}), 1);
  EXPECT_EQ(launches("resize:width=2048|sharpen", {.linear = true, .profile = Profile{}}), 3);
}

TEST(ACropAfterAResize, LeavesTheCpuNoWorkOnWhatItDiscards) {
  const auto plan =
      Chain(StepsIn("resize:width=100,height=100,fit=cover"), {.linear = true}).PlanFor({});
  const cpu::Schedule schedule(*plan, {8000, 400});
  for (const cpu::Sweep& sweep : schedule.sweeps) {
    for (const Rect& tile : sweep.Tiles(1)) EXPECT_LE(Hull(tile, sweep.needed).width, 430);
  }
}

}  // namespace
}  // namespace sluice::testing
