#include "common/filters/catalogue.h"

#include <gmock/gmock.h>

#include <cmath>
#include <utility>

#include "common/filters/step_text.h"
#include "tests/common/refusal.h"

namespace sluice {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pair;
using testing::Pointwise;
using testing::StartsWith;

// The first pass of a step.
struct FirstPass {
  Kernel kernel{{1}, {1}};
  Sampling sampling;
  Epilogue epilogue;
};

FirstPass Built(const Step& step, SampleType source = SampleType::kU8) {
  KernelCache kernels;
  PlanBuilder builder({.type = source}, "auto", kernels);
  AddStep(builder, step, {});
  if (builder.plan().passes.empty()) return {};
  const auto* first = std::get_if<Correlation>(&builder.plan().passes.front().operation);
  return first != nullptr ? FirstPass{*first->kernel, first->sampling, first->epilogue}
                          : FirstPass();
}

FirstPass Built(const std::string& text, SampleType source = SampleType::kU8) {
  return Built(Step{text}, source);
}

auto Near(const std::vector<float>& taps) { return Pointwise(FloatNear(1e-7F), taps); }

TEST(StepText, IgnoresCaseAndSpaceExceptInValues) {
  const StepText step = SplitStep(" Kernel : FILE = C:/My Taps.txt , flip=1, ");
  EXPECT_EQ(step.name, "kernel");
  EXPECT_THAT(step.values, ElementsAre(Pair("file", "C:/My Taps.txt"), Pair("flip", "1")));
}

TEST(StepText, CommasWithoutAKeyBelongToTheValue) {
  EXPECT_THAT(SplitStep("kernel:taps=1,2;3,4,scale=2").values,
              ElementsAre(Pair("scale", "2"), Pair("taps", "1,2;3,4")));
}

TEST(Catalogue, AWrongStepOfAWholeJobNamesItsFault) {
  for (const auto& [step, words] : std::initializer_list<std::pair<const char*, const char*>>{
           {"rotate:cw=45", "cw must be a multiple of 90"},
           {"rotate:cw=90,ccw=90", "one of cw= and ccw="},
           {"flip", "direction=horizontal"},
           {"flip:direction=vertical,channel=0", "cannot take channel="},
           {"pad:width=9,height=9,value=1,border=wrap", "not both"},
           {"resize:width=9,fit=cover", "fit=cover needs both"},
           {"resize:width=9,value=1", "for fit=contain"},
           {"bin:subtract=1", "cannot subtract"},
           {"rgb:background=#fff", "white, black, none"},
           {"channels:pick=1.5", "counted from 0"},
           {"normalize:std=1 0 1", "std must be above zero"},
           {"clamp:low=2,high=1", "at most high"},
           {"contrast:low=60,high=40", "below high"},
           {"contrast:missing=fill", "cannot fill missing samples"},
           {"threshold:value=auto", "a number or otsu"},
           {"clahe:tiles=65", "at most 64"},
           {"calibrate", "dark=, flat= or both"},
           {"calibrate:dark=a.tif", "opens no files"},
           {"guided:border=constant", "no constant border"},
           {"nlmeans:patch=8", "patch must be odd"},
           {"median:size=103,shape=disk", "may be 101 a side"},
           {"erode:taps=0 0", "all zeros"},
           {"erode:taps=1 1,size=5", "not both"}}) {
    EXPECT_THAT(Refusal([&] { Built(step); }), testing::HasSubstr(words));
  }
}

TEST(Catalogue, EveryFilterIsListedAndBuildsWithItsDefaults) {
  const std::map<std::string, std::string> needed{{"kernel", "taps=1"},
                                                  {"deconvolve", "taps=1"},
                                                  {"crop", "width=1,height=1"},
                                                  {"pad", "width=1,height=1"},
                                                  {"resize", "width=1"},
                                                  {"percentile", "rank=1"},
                                                  {"rotate", "cw=90"},
                                                  {"flip", "direction=vertical"},
                                                  {"channels", "pick=0"},
                                                  {"gamma", "power=2"},
                                                  {"clamp", "low=1"}};
  std::vector<std::string> names;
  for (const FilterInfo& filter : DescribeCatalogue().filters) {
    names.push_back(filter.name);
    std::string step = filter.name;
    if (step == "calibrate" || step == "project") continue;  // They need files, and a volume.
    if (needed.contains(step)) step += ":" + needed.at(step);
    EXPECT_EQ(Refusal([&] { Built(step); }), "accepted");
  }
  EXPECT_THAT(names,
              testing::IsSupersetOf({"identity", "gaussian", "box", "sharpen", "sobel", "kernel"}));
}

TEST(Catalogue, GaussianTapsAreTheSampledBell) {
  // exp(-1/2) = 0.60653066, and the three sum to 2.21306132.
  const Kernel kernel = Built("gaussian:sigma=1,size=3x1").kernel;
  EXPECT_THAT(kernel.Dense(), Near({0.27406862F, 0.45186276F, 0.27406862F}));
  EXPECT_EQ(kernel.height(), 1);

  const Kernel wide = Built("gaussian:sigma=10", SampleType::kF32).kernel;
  EXPECT_NEAR(wide.row()[40], 0.03989626, 1e-7);
  EXPECT_NEAR(wide.row()[60], 0.00539937, 1e-7);
}

TEST(Catalogue, GaussianSizeFollowsSigmaAndTheSourceType) {
  struct Sizes {
    std::string sigma;
    int for_bytes;
    int for_others;
  };
  for (const auto& [sigma, for_bytes, for_others] : {Sizes{"1e-30", 1, 1},
                                                     {"0.5", 5, 5},
                                                     {"1", 7, 9},
                                                     {"1.5", 11, 13},
                                                     {"10", 61, 81},
                                                     {"1023", 6139, 8185}}) {
    const std::string step = "gaussian:sigma=" + sigma;
    EXPECT_EQ(Built(step).kernel.width(), for_bytes) << step;
    EXPECT_EQ(Built(step, SampleType::kU16).kernel.height(), for_others) << step;
    EXPECT_NEAR(Built(step).kernel.Sum(), 1, 1e-6) << step;
  }
}

TEST(Catalogue, BoxMayBeEvenAndRectangular) {
  const Kernel kernel = Built("box:size=4X2").kernel;
  EXPECT_EQ(kernel.Dense(), std::vector<float>(8, 0.125F));
  EXPECT_EQ(std::pair(kernel.anchor_x(), kernel.anchor_y()), std::pair(2, 1));
}

TEST(Catalogue, SobelRisesToTheRightAndDown) {
  EXPECT_THAT(Built("sobel").kernel.Dense(), ElementsAre(-1, 0, 1, -2, 0, 2, -1, 0, 1));
  EXPECT_THAT(Built("sobel:axis=Y").kernel.Dense(), ElementsAre(-1, -2, -1, 0, 0, 0, 1, 2, 1));
}

TEST(Catalogue, ScaleAppliesToTheWholeOfSharpen) {
  const FirstPass filter = Built("sharpen:sigma=2,amount=0.5,scale=2,offset=7,border=wrap");
  EXPECT_EQ(filter.kernel, Built("gaussian:sigma=2").kernel);
  EXPECT_EQ(filter.epilogue.gain, -1);
  EXPECT_EQ(filter.epilogue.input_gain, 3);
  EXPECT_EQ(filter.epilogue.offset, 7);
  EXPECT_EQ(filter.sampling.border, Border::kWrap);
}

TEST(Catalogue, KernelKeepsItsTapsUnlessNormalized) {
  EXPECT_THAT(Built("kernel:taps=1 2;3 4").kernel.Dense(), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(Built("kernel:taps=1 2;3 4,normalize=1").kernel.Dense(),
              Near({0.1F, 0.2F, 0.3F, 0.4F}));
}

TEST(Catalogue, FlipTurnsTapsAndAnchor) {
  const Kernel kernel = Built("kernel:taps=1 2 3;4 5 6,anchor_x=0,flip=1").kernel;
  EXPECT_THAT(kernel.Dense(), ElementsAre(6, 5, 4, 3, 2, 1));
  EXPECT_EQ(std::pair(kernel.anchor_x(), kernel.anchor_y()), std::pair(2, 0));
}

TEST(Catalogue, WrongStepsAreRefusedWithTheCause) {
  const std::vector<std::pair<std::string, std::string>> steps{
      {"gausian", "did you mean 'gaussian'?"},
      {"sharp", "did you mean 'sharpen'?"},
      {"", "choose from identity, gaussian"},
      {"gaussian:sigam=2", "unknown parameter 'sigam'; did you mean 'sigma'?"},
      {"box:border=miror", "did you mean 'mirror'?"},
      {"gaussian:2", "'2' is not of the form KEY=VALUE"},
      {"gaussian:sigma=1,SIGMA=2", "'sigma' is given twice"},
      {"gaussian:sigma=1,5", "sigma must be a finite number, not '1,5'"},
      {"gaussian:sigma=", "sigma must be a finite number"},
      {"gaussian:sigma=nan", "sigma must be a finite number"},
      {"gaussian:sigma=-1", "above zero"},
      {"gaussian:sigma=1024", "at most 1023"},
      {"gaussian:size=4", "size must be odd"},
      {"box:size=0", "from 1 to 8191"},
      {"box:size=8192", "from 1 to 8191"},
      {"box:size=2.5", "whole numbers"},
      {"box:size=3x3x3", "is for volumes"},
      {"box:size=3x3x3x3", "N or WIDTHxHEIGHT"},
      {"box:scale=1e39", "scale must be a finite number"},
      {"sharpen:amount=1e30,scale=1e30", "too large for float"},
      {"sobel:axis=w", "x or y"},
      {"box:missing=skip", "spread or ignore or fill"},
      {"sharpen:threshold=-1", "zero or more"},
      {"disk:radius=512", "at most 511"},
      {"gabor:aspect=0.001", "at most 170"},
      {"log:sigma=0.01", "at least 0.1"},
      {"resize", "give width=, height= or both"},
      {"resize:width=9,factor=2", "or factor= alone"},
      {"resize:width=9,stretch=1", "needs both"},
      {"resize:width=9,subtract=1", "cannot subtract"},
      {"crop:width=9", "needs width= and height="},
      {"crop:width=9,height=9,x=-1", "from 0 to"},
      {"crop:width=9,height=9,subtract=1", "cannot subtract"},
      {"median:size=4", "size must be odd"},
      {"erode:size=3x2", "size must be odd"},
      {"bilateral:size=8", "size must be odd"},
      {"deconvolve", "by one of file=, taps= and sigma="},
      {"deconvolve:taps=-1 0", "no positive tap"},
      {"deconvolve:sigma=1,iterations=0", "from 1 to 1000"},
      {"kernel", "needs taps= or file="},
      {"kernel:file=psf.txt", "the server opens no files"},
      {"kernel:taps=1,,2", "a tap is missing"},
      {"kernel:taps=1 2,anchor_x=2", "from 0 to 1"},
      {"kernel:taps=1,flip=2", "flip must be 0 or 1"},
      {"kernel:taps=-1 2 -1,normalize=1", "sum to zero"},
      {"kernel:taps=0.1 0.2 -0.3,normalize=1", "sum to zero"},
      {"kernel:taps=0,normalize=1", "sum to zero"},
  };
  for (const auto& [step, cause] : steps) {
    EXPECT_THAT(Refusal([&] { Built(step); }),
                AllOf(StartsWith("bad_step: step '" + step + "': "), HasSubstr(cause)));
  }
}

TEST(Catalogue, AttachedTapsAreChecked) {
  const auto refusal = [](const std::string& text, const Taps& taps) {
    return Refusal([&] { Built(Step{text, taps}); });
  };
  EXPECT_EQ(refusal("kernel", {1023, 1023, std::vector<float>(kMaxDenseTaps)}), "accepted");
  EXPECT_THAT(refusal("kernel", {1024, 1023}), HasSubstr("past the limit"));
  EXPECT_THAT(refusal("kernel", {8192, 1}), HasSubstr("past the limit"));
  EXPECT_THAT(refusal("kernel", {}), HasSubstr("is empty"));
  EXPECT_THAT(refusal("kernel", {2, 2, {1, 2, 3}}), HasSubstr("came with 3 taps"));
  EXPECT_THAT(refusal("kernel", {1, 1, {NAN}}), HasSubstr("not a finite number"));
  EXPECT_THAT(refusal("kernel:taps=1", {1, 1, {1}}), HasSubstr("not both"));
  EXPECT_THAT(refusal("box", {1, 1, {1}}), HasSubstr("takes no attached taps"));
}

}  // namespace
}  // namespace sluice
