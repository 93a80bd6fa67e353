#include <gmock/gmock.h>

#include <format>
#include <random>

#include "bench/reference/reference.h"
#include "kernels/cpu/schedule.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;

class Cropping : public ImplementationTest {};

TEST_P(Cropping, CopiesEveryByteOfTheRectangle) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed): the cases are to repeat
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  for (int round = 0; round < 200; ++round) {
    const int most = round % 10 == 0 ? 700 : 20;
    const Rect part{below(most), below(20), 1 + below(most), 1 + below(most)};
    const Step step{
        std::format("crop:x={},y={},width={},height={}", part.x, part.y, part.width, part.height)};
    const int channels = 1 + below(5);
    const auto type = static_cast<SampleType>(1 + below(4));
    std::vector<Task> tasks;
    for (int images = 1 + below(3); images > 0; --images) {
      Image image(
          {part.x + part.width + below(4), part.y + part.height + below(2), channels, type});
      // As floats, some of these are NaNs with payloads.
      for (std::byte& byte : image.bytes) byte = static_cast<std::byte>(random());
      tasks.push_back({std::move(image), {step}, {.nodata = 7}});
    }
    const std::vector<Image> outputs = Run(tasks);
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      ASSERT_TRUE(outputs[i].bytes == Cut(tasks[i].input, part).bytes) << step.text;
    }
  }
}

TEST_P(Cropping, IsCentredAsInTorchvision) {
  const Image row({8, 1}, std::vector<double>{0, 1, 2, 3, 4, 5, 6, 7});
  EXPECT_THAT(Filter(row, {"crop:width=2,height=1"}), ElementsAre(3, 4));
  EXPECT_THAT(Filter(row, {"crop:width=3,height=1"}), ElementsAre(2, 3, 4));  // From 2.5.
  EXPECT_THAT(Filter(row, {"crop:width=1,height=1"}), ElementsAre(4));        // From 3.5.
}

TEST_P(Cropping, TheStepsAroundItSeeTheirOwnImages) {
  const Image input = Noise({900, 500, 3, SampleType::kF32});
  const Rect part{211, 97, 650, 403};
  const Step crop{"crop:x=211,y=97,width=650,height=403"};
  const Image blurred = Run({{input, {{"median"}}}}).front();
  const Image expected = Run({{Cut(blurred, part), {{"box:size=5"}}}}).front();
  EXPECT_TRUE(Run({{input, {{"median"}, crop, {"box:size=5"}}}}).front().bytes == expected.bytes);
}

TEST_P(Cropping, TakesTheCommonParametersAndKeepsNodata) {
  const Image row({4, 1, 1, SampleType::kU16}, std::vector<double>{1, 514, 9, 30});
  const std::string crop = "crop:x=1,width=3,height=1";
  EXPECT_THAT(Filter(row, {crop + ",scale=2"}, {.nodata = 9}), ElementsAre(1028, 9, 60));
  EXPECT_THAT(Filter(row, {crop, "box:size=3x1"}, {.nodata = 9}), ElementsAre(514, 9, 30));
  EXPECT_THAT(Filter(row, {crop}, {.output_type = SampleType::kU8, .nodata = 9}),
              ElementsAre(2, 0, 1));
  EXPECT_THAT(Filter(row, {crop}, {.output_type = SampleType::kF32}), ElementsAre(514, 9, 30));
}

INSTANTIATE_TEST_SUITE_P(Kernels, Cropping, ::testing::Values("auto", "cpu"), TestName);

TEST(CropOnTheCpu, FiltersOnlyWhatItKeeps) {
  const auto plan = Chain({{"gaussian:sigma=2"}, {"crop:width=600,height=400"}}, {}).PlanFor({});
  const cpu::Schedule schedule(*plan, {8000, 6000});
  EXPECT_EQ(schedule.sweeps.size(), 1);
  EXPECT_EQ(schedule.sized.InputRect({0, 0, 600, 400}), (Rect{3694, 2794, 612, 412}));
}

}  // namespace
}  // namespace sluice::testing
