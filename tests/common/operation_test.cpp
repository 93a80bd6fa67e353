// What operations say of themselves, and what a plan makes of that.

#include <gmock/gmock.h>

#include <set>

#include "common/filters/chain.h"
#include "common/plan/border.h"
#include "common/plan/sized_plan.h"

namespace sluice {
namespace {

// An operation that leaves out any one answer is not an operation.
struct WithoutInputRect : Median {
  void InputRect() = delete;
};
struct WithoutGeometry : Median {
  void OutputGeometry() = delete;
};
struct WithoutCost : Median {
  void CostOf() = delete;
};
static_assert(DescribesItself<Median>);
static_assert(!DescribesItself<WithoutInputRect> && !DescribesItself<WithoutGeometry> &&
              !DescribesItself<WithoutCost>);
static_assert(!std::is_default_constructible_v<Traits>);

std::shared_ptr<const Plan> PlanOfSteps(const std::vector<Step>& steps,
                                        const ImageKind& kind = {}) {
  return Chain(steps, {}).PlanFor(kind);
}

TEST(UnderWindow, IsWhatTheBorderReads) {
  for (const Border border :
       {Border::kMirror, Border::kReflect, Border::kReplicate, Border::kWrap, Border::kConstant}) {
    for (int size = 1; size <= 6; ++size) {
      for (int each = 0; each < size * 9 * 9; ++each) {
        const int x = each % size;
        const int before = each / size % 9;
        const int after = each / size / 9;
        std::set<int> read;
        for (int at = x - before; at <= x + after; ++at) read.insert(BorderIndex(at, size, border));
        read.erase(kOutside);
        const Rect got =
            UnderWindow({-before, 0, before + after + 1, 1}, border, {size, 1}, {x, 0, 1, 1});
        ASSERT_EQ(got, (Rect{*read.begin(), 0, *read.rbegin() - *read.begin() + 1, 1}))
            << static_cast<int>(border) << ": " << x << " of " << size << ", " << before
            << " before";
      }
    }
  }
}

TEST(SizedPlan, AddsUpTheHalosOfAChain) {
  const auto plan = PlanOfSteps({{"box:size=5x3"}, {"kernel:taps=1 2 3 5,anchor_x=0"}, {"median"}});
  EXPECT_EQ(SizedPlan(*plan, {100, 100}).InputRect({50, 60, 10, 1}), (Rect{47, 58, 19, 5}));
  EXPECT_EQ(SizedPlan(*plan, {100, 100}).InputRect({0, 99, 1, 1}), (Rect{0, 97, 7, 3}));
}

TEST(SizedPlan, AResizeScalesCoordinates) {
  const auto plan = PlanOfSteps({{"resize:width=100,height=10,stretch=1"}, {"resize:factor=0.5"}});
  const ImageChange change = SizedPlan(*plan, {300, 40}).Change();
  EXPECT_EQ(change.to, (Shape{50, 5}));
  EXPECT_EQ(change.coordinates, (CoordinateMap{.x = {6}, .y = {8}}));
  EXPECT_FALSE(SizedPlan(*PlanOfSteps({{"gaussian"}}), {300, 40}).Change().moves());
}

TEST(SizedPlan, KnowsWhatBecameOfTheValues) {
  const auto values = [](const std::string& step, const ImageKind& kind = {}) {
    return SizedPlan(*PlanOfSteps({{step}}, kind), {9, 9, kind.channels, kind.type})
        .Change()
        .values;
  };
  constexpr ValueChange kSameUnits{LinearMap{}, false};
  EXPECT_EQ(values("identity"), ValueChange{});
  for (const char* step : {"gaussian", "sharpen", "sharpen:threshold=2", "median", "open",
                           "bilateral", "resize:factor=2", "deconvolve:sigma=1"}) {
    EXPECT_EQ(values(step), kSameUnits) << step;
    EXPECT_EQ(values(step, {.nodata = 7}), kSameUnits) << step;
    EXPECT_EQ(values(step, {.channels = 4, .alpha = true}), kSameUnits) << step;
  }
  EXPECT_EQ(values("identity", {.output_type = SampleType::kF32}), kSameUnits);
  EXPECT_EQ(values("box", {.output_type = SampleType::kU16}).levels, (LinearMap{257, 0}));
  EXPECT_EQ(values("median:scale=2,offset=5").levels, (LinearMap{2, 5}));
  EXPECT_EQ(values("highpass:offset=128").levels, (LinearMap{0, 128}));
  EXPECT_EQ(values("tophat").levels, (LinearMap{0, 0}));
  EXPECT_EQ(values("sobel:axis=magnitude").levels, std::nullopt);
  EXPECT_EQ(values("box:abs=1").levels, std::nullopt);
}

TEST(ChainBuilder, CountsTapsThatAStepGenerates) {
  constexpr std::size_t kTapBytes = sizeof(float) * 201 * 201;
  for (const char* step :
       {"disk:radius=100", "motion:length=284,angle=45", "gabor:sigma=47.2,angle=45"}) {
    ChainBuilder builder({{step}, {step}}, {});
    for (const std::size_t steps : {1, 2}) {
      builder.AddNextStep();
      EXPECT_GE(builder.bytes(), steps * kTapBytes) << step;
      EXPECT_LE(builder.bytes(), steps * kTapBytes * 11 / 10) << step;
    }
    EXPECT_TRUE(builder.done());
  }
}

TEST(Chain, WorksOutItsTapsOnceForAllKindsOfImage) {
  const Chain chain({{"gabor"}, {"log"}, {"deconvolve:taps=1 2 4"}, {"gaussian"}}, {});
  const auto kernels = [&](SampleType type, int channels) {
    return KernelsOf(chain.PlanFor({type, channels, false, type})->passes);
  };
  const auto of_floats = KernelsOf(chain.WidestPlan()->passes);
  EXPECT_THAT(kernels(SampleType::kU16, 3), testing::UnorderedElementsAreArray(of_floats));
  EXPECT_EQ(kernels(SampleType::kU8, 1), kernels(SampleType::kU8, 3));
  EXPECT_EQ(kernels(SampleType::kU8, 1).front(), of_floats.front());
}

}  // namespace
}  // namespace sluice
