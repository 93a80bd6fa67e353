#include "common/filters/chain.h"

#include <gmock/gmock.h>

#include <cmath>

#include "tests/common/refusal.h"

namespace sluice {
namespace {

using enum SampleType;
using testing::StartsWith;

const ImageKind kRgba{.channels = 4, .alpha = true};

Plan PlanOf(const std::vector<std::string>& texts, const ImageKind& kind = {},
            const Options& options = {}) {
  std::vector<Step> steps;
  steps.reserve(texts.size());
  for (const std::string& text : texts) steps.push_back({.text = text});
  return *Chain(steps, options).PlanFor(kind);
}

Correlation CorrelationAt(const Plan& plan, std::size_t pass) {
  return std::get<Correlation>(plan.passes.at(pass).operation);
}

TEST(Chain, IsCheckedWhenItIsMade) {
  const auto refusal = [](const std::vector<Step>& steps, const Options& options = {}) {
    return Refusal([&] { const Chain chain(steps, options); });
  };
  EXPECT_EQ(refusal(std::vector<Step>(1024, {"box"})), "accepted");
  EXPECT_EQ(refusal(std::vector<Step>(1025, {"box"})),
            "bad_step: a chain has 1 to 1024 steps, not 1025");
  EXPECT_EQ(refusal({}), "bad_step: a chain has 1 to 1024 steps, not 0");
  EXPECT_THAT(refusal({{"box"}, {"bax"}}), StartsWith("bad_step: step 'bax'"));
  EXPECT_THAT(refusal({{"box"}}, {.border_value = INFINITY}), StartsWith("bad_option"));
}

TEST(Chain, KeepsAPlanForEachKindButNotWithoutBound) {
  const Chain chain({{"gaussian"}}, {});
  const auto grey = chain.PlanFor({});
  EXPECT_NE(chain.PlanFor({.channels = 3}), grey);
  EXPECT_EQ(chain.PlanFor({}), grey);
  for (int channels = 2; channels < 100; ++channels) {
    EXPECT_EQ(chain.PlanFor({.channels = channels})->kind.channels, channels);
  }
  EXPECT_EQ(grey.use_count(), 1);
}

TEST(Plan, IsFloatBetweenStepsButSizesGaussiansByTheSource) {
  const Plan plan = PlanOf({"box", "gaussian"}, {.type = kU8, .output_type = kI16});
  ASSERT_EQ(plan.passes.size(), 2);
  EXPECT_EQ(plan.passes[0].output_type, kF32);
  EXPECT_EQ(plan.passes[1].output_type, kI16);
  EXPECT_EQ(CorrelationAt(plan, 1).kernel->width(), 7);
  EXPECT_EQ(plan.OutputShape({5, 4, 1, kU8}), (Shape{5, 4, 1, kI16}));
}

TEST(Plan, AStepsBorderOverridesTheChains) {
  const Plan plan =
      PlanOf({"box", "box:border=wrap"}, {}, {.border = Border::kConstant, .border_value = 9});
  EXPECT_EQ(CorrelationAt(plan, 0).sampling, (Sampling{Border::kConstant, 9}));
  EXPECT_EQ(CorrelationAt(plan, 1).sampling, (Sampling{Border::kWrap}));
}

TEST(Plan, OnlyTheLastStepMapsRangesAndOnlyBetweenU8AndU16) {
  const Plan widened = PlanOf({"box", "box:offset=2"}, {.type = kU8, .output_type = kU16});
  EXPECT_EQ(CorrelationAt(widened, 0).epilogue.gain, 1);
  EXPECT_EQ(CorrelationAt(widened, 1).epilogue.gain, 257);
  EXPECT_EQ(CorrelationAt(widened, 1).epilogue.offset, 514);
  const auto gain = [](SampleType from, SampleType to) {
    return CorrelationAt(PlanOf({"box"}, {.type = from, .output_type = to}), 0).epilogue.gain;
  };
  EXPECT_FLOAT_EQ(gain(kU16, kU8) * 65535, 255);
  EXPECT_EQ(gain(kU8, kF32), 1);
  EXPECT_EQ(gain(kI16, kU8), 1);
}

TEST(Plan, BlursWeightColourByAlpha) {
  for (const char* step : {"gaussian", "box", "kernel:taps=1 2 1,normalize=1",
                           "kernel:taps=1 2 1,scale=0.25", "kernel:taps=.333 .333 .333"}) {
    const Plan plan = PlanOf({step}, kRgba);
    EXPECT_TRUE(CorrelationAt(plan, 0).sampling.premultiply) << step;
    EXPECT_TRUE(std::get<AlphaResolve>(plan.passes.at(1).operation).divide) << step;
  }
}

TEST(Plan, OtherFiltersKeepAlpha) {
  for (const char* step :
       {"identity", "sharpen", "sobel", "kernel:taps=1 2 1", "kernel:taps=-1 3 -1", "box:size=1"}) {
    const Plan plan = PlanOf({step}, kRgba);
    EXPECT_EQ(CorrelationAt(plan, plan.result()).epilogue.kept_channel, 3) << step;
  }
}

TEST(Plan, ColourBleedsAsFarAsAStepReads) {
  const auto reach = [](const char* step) {
    const Plan plan = PlanOf({step}, kRgba);
    return std::pair(std::get<Bleed>(plan.passes.at(0).operation).reach,
                     std::get<Bleed>(plan.passes.at(1).operation).reach);
  };
  EXPECT_EQ(reach("median:size=7x3"), std::pair(3, 1));
  EXPECT_EQ(reach("open:size=5"), std::pair(4, 4));
  EXPECT_EQ(reach("sobel:axis=magnitude"), std::pair(1, 1));
  EXPECT_EQ(reach("deconvolve:taps=1 2 1,iterations=10"), std::pair(20, 0));
  EXPECT_EQ(PlanOf({"identity"}, kRgba).passes.size(), 1);
}

TEST(Plan, ColourIsClearedWhereABlurredAlphaEndsAsZero) {
  const Plan plan = PlanOf({"box", "identity:offset=9"}, kRgba);
  const auto& last = std::get<AlphaResolve>(plan.passes.back().operation);
  EXPECT_EQ(last.Colour(9, 0.5F, kU8), 0);
  EXPECT_EQ(last.Colour(9, 0.6F, kU8), 9);
  EXPECT_EQ(last.Colour(9, 0.5F, kF32), 9);
}

TEST(Plan, BatchesWithPlansThatCropElsewhere) {
  const Plan plan = PlanOf({"crop:width=4,height=4", "box"});
  EXPECT_TRUE(plan.BatchesWith(PlanOf({"crop:width=5,height=3,x=1", "box"})));
  EXPECT_FALSE(plan.BatchesWith(PlanOf({"flip:direction=vertical", "box"})));
}

TEST(Plan, BatchesWithPlansThatDifferOnlyInTapValues) {
  const std::string step = "kernel:taps=1 2;3 4";
  const Plan plan = PlanOf({step});
  EXPECT_TRUE(plan.BatchesWith(PlanOf({"kernel:taps=4 3;2 1"})));
  for (const std::string& other :
       {step + ";5 6", step + ",anchor_x=0", step + ",border=wrap", step + ",scale=2",
        step + ",offset=1", std::string("kernel:taps=1 2;2 4")}) {
    EXPECT_FALSE(plan.BatchesWith(PlanOf({other}))) << other;
  }
  EXPECT_FALSE(plan.BatchesWith(PlanOf({step, step})));
  EXPECT_FALSE(plan.BatchesWith(PlanOf({step}, {.channels = 3})));
  EXPECT_FALSE(plan.BatchesWith(PlanOf({step}, {}, {.implementation = "cpu"})));
}

}  // namespace
}  // namespace sluice
