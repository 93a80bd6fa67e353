// Which kernel runs a pass, and the memory that it takes. None of this needs a GPU.

#include <gmock/gmock.h>

#include <format>

#include "kernels/cuda/enqueue.h"
#include "kernels/cuda/linear/selection.h"
#include "kernels/cuda/schedule.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Le;
using ::testing::ThrowsMessage;

constexpr cuda::Target kH100{.sm = 90, .shared_bytes = 227 << 10};
constexpr Shape kGreyFloats{2048, 2048, 1, SampleType::kF32};
constexpr Shape kFrame{1920, 1080, 3, SampleType::kU8};

// Images of one shape that have no pixels.
class Described {
 public:
  Described(const std::vector<Step>& steps, const Shape& shape, int count = 16,
            const std::string& implementation = "auto", bool alpha = false)
      : plan_(Chain(steps, {implementation})
                  .PlanFor({shape.type, shape.channels, alpha, shape.type})),
        batch_(count, {plan_.get(), {.shape = shape}, {.shape = plan_->OutputShape(shape)}}) {}

  [[nodiscard]] const cuda::Form* FormOn(const cuda::Target& target) const {
    const auto& correlation = std::get<Correlation>(plan_->passes.front().operation);
    return cuda::Select(correlation, cuda::Schedule(batch_, target).pass(0), target).form;
  }

  [[nodiscard]] std::vector<std::string_view> NamesOn(const cuda::Target& target = kH100) const {
    std::vector<std::string_view> names;
    for (const auto& choice : cuda::Schedule(batch_, target).Choose()) names.push_back(choice.name);
    return names;
  }

  [[nodiscard]] std::size_t DeviceBytes() const { return cuda::DeviceBytes(batch_.front(), kH100); }

 private:
  std::shared_ptr<const Plan> plan_;
  std::vector<Work> batch_;
};

TEST(Choice, TakesTheAcceleratorOnlyWhereThereIsOne) {
  const Described dense({DenseStep(11)}, kGreyFloats, 16, "register");
  EXPECT_EQ(dense.FormOn(kH100), &cuda::kTmaForm);
  EXPECT_EQ(dense.FormOn({.sm = 120}), &cuda::kTmaForm);
  for (const int sm : {75, 80, 89}) EXPECT_EQ(dense.FormOn({.sm = sm}), &cuda::kUnrolledForm);
}

TEST(Choice, TakesTheCheapestFormOfRegister) {
  const auto form = [&](const Step& step, const Shape& shape) {
    return Described({step}, shape, 16, "register").FormOn(kH100);
  };
  for (int size = 3; size <= 21; size += 2) {
    EXPECT_EQ(form(DenseStep(size), kGreyFloats),
              size < 7 ? &cuda::kUnrolledForm : &cuda::kTmaForm);
    EXPECT_EQ(form(DenseStep(size), kFrame), size <= 13 ? &cuda::kByteForm : &cuda::kUnrolledForm);
  }
  EXPECT_EQ(form(DenseStep(3), {1919, 1080, 3}), &cuda::kByteForm);
  EXPECT_EQ(form(DenseStep(4), kFrame), &cuda::kByteForm);
  EXPECT_EQ(form(DenseStep(23), kGreyFloats), &cuda::kGeneralForm);
  EXPECT_EQ(form({"box:size=1x7"}, kGreyFloats), &cuda::kUnrolledForm);
  EXPECT_EQ(form({"box:size=1x63"}, kFrame), &cuda::kColumnForm);
}

TEST(Choice, TakesTheFormOfTensorForTheTypeAndTheRank) {
  const auto form = [&](const Step& step, const Shape& shape) {
    return Described({step}, shape, 16, "tensor").FormOn(kH100);
  };
  EXPECT_EQ(form(DenseStep(21), kFrame), &cuda::kTensorBytesForm);
  EXPECT_EQ(form(DenseStep(21), {1920, 1080, 5}), &cuda::kTensorPlanesForm);
  EXPECT_EQ(form(DenseStep(21), {2048, 2048, 1, kU16}), &cuda::kTensorPlanesForm);
  EXPECT_EQ(form({"gaussian:sigma=8"}, {2047, 2048, 2, kI16}), &cuda::kTensorSeparableForm);
  EXPECT_EQ(form({"gaussian:sigma=8"}, kGreyFloats), &cuda::kTensorPlanesForm);
  const auto refusal = [](const Step& step, int sm) {
    return [=] { return Described({step}, kFrame, 1, "tensor").NamesOn({.sm = sm}); };
  };
  EXPECT_THAT(refusal({"box"}, 75), ThrowsMessage<Error>(HasSubstr("sm_80 or later")));
  EXPECT_THAT(refusal({"box:size=99"}, 90), ThrowsMessage<Error>(HasSubstr("at most 97")));
}

TEST(Choice, CrossesOverWhereTheMeasurementsDo) {
  const auto name = [](const Step& step, const Shape& shape = kGreyFloats, int count = 16) {
    return Described({step}, shape, count).NamesOn().front();
  };
  EXPECT_EQ(name({"box:size=3"}), "register");
  EXPECT_EQ(name({"box:size=5"}), "separable");
  EXPECT_EQ(name({"box:size=5"}, kFrame), "register");
  EXPECT_EQ(name({"box:size=7"}, kFrame), "tensor");
  EXPECT_EQ(name(DenseStep(5), kFrame), "register");
  EXPECT_EQ(name(DenseStep(7), kFrame), "tensor");
  EXPECT_EQ(name({"box:size=63"}), "separable");
  EXPECT_EQ(name({"box:size=95"}), "running-sum");
  EXPECT_EQ(name({"gaussian:sigma=100"}), "separable");
  EXPECT_EQ(name(DenseStep(13)), "register");
  EXPECT_EQ(name(DenseStep(15)), "tensor");
  EXPECT_EQ(name(DenseStep(33)), "tensor");
  EXPECT_EQ(name(DenseStep(35)), "fft");
  EXPECT_EQ(name(DenseStep(21), {64, 64, 1, kF32}, 1), "register");
}

TEST(Choice, WeighsEachArchitecturesOwnRates) {
  const auto name = [](const Step& step, const Shape& shape, int sm) {
    return Described({step}, shape).NamesOn({sm, cuda::ArchitectureOf(sm).shared_bytes}).front();
  };
  EXPECT_EQ(name(DenseStep(11), kGreyFloats, 80), "tensor");
  EXPECT_EQ(name(DenseStep(21), kGreyFloats, 89), "register");
  EXPECT_EQ(name(DenseStep(21), kFrame, 89), "tensor");
  EXPECT_EQ(name(DenseStep(21), kFrame, 75), "register");
  EXPECT_EQ(cuda::ArchitectureOf(87).sm, 86);
}

TEST(Choice, JoinsThePassesThatOneKernelCanRun) {
  const std::vector<Step> sharpened{{"gaussian:sigma=2"}, {"sharpen"}};
  EXPECT_THAT(Described(sharpened, kFrame).NamesOn(), ElementsAre("tensor"));
  EXPECT_THAT(Described(sharpened, kFrame).NamesOn({.sm = 75}), ElementsAre("fused"));
  EXPECT_THAT(Described(sharpened, kGreyFloats).NamesOn(), ElementsAre("fused"));
  EXPECT_THAT(Described({{"gaussian"}, {"sobel:axis=x,abs=1"}}, kFrame).NamesOn(),
              ElementsAre("tensor"));
  const Shape rgba{1920, 1080, 4};
  EXPECT_THAT(Described({{"gaussian"}}, rgba, 1, "auto", true).NamesOn(), ElementsAre("tensor"));
  EXPECT_THAT(Described({{"resize:width=640"}}, rgba, 1, "auto", true).NamesOn(),
              ElementsAre("resample"));
  EXPECT_THAT(Described({{"resize:width=20"}}, kFrame).NamesOn(),
              ElementsAre("resample", "resample"));
}

TEST(Choice, KeepsSumsExactWhereAQuotientFollows) {
  const Shape rgba{1920, 1080, 4};
  EXPECT_THAT(Described({{"box:size=301"}}, rgba, 1, "auto", true).NamesOn(),
              ElementsAre("separable", ""));
  EXPECT_THAT(Described({{"disk:radius=50"}}, rgba, 1, "auto", true).NamesOn(),
              ElementsAre("register", ""));
  EXPECT_EQ(Described({{"disk:radius=9"}}, rgba, 16, "auto", true).FormOn(kH100),
            &cuda::kTensorPlanesForm);
}

TEST(Choice, TakesAMedianByItsSizeAndTheSharedMemory) {
  const auto name = [](int size, const Shape& shape, const cuda::Target& target = kH100) {
    return Described({{std::format("median:size={}", size)}}, shape).NamesOn(target).front();
  };
  EXPECT_EQ(name(9, kGreyFloats), "network");
  EXPECT_EQ(name(113, kGreyFloats), "histogram");
  EXPECT_EQ(name(115, kGreyFloats), "counting");
  EXPECT_EQ(name(49, kGreyFloats, {}), "histogram");
  EXPECT_EQ(name(51, kGreyFloats, {}), "counting");
  EXPECT_EQ(name(255, kFrame), "histogram");
  EXPECT_EQ(name(257, kFrame), "counting");
}

TEST(Choice, DoesWithoutCufftAndLoadsItOnlyToUseIt) {
  static int loads = 0;
  cuda::Target without = kH100;
  without.load_cufft = [] { return ++loads, Status{Reason::kDeviceFault, "it is missing"}; };
  EXPECT_THAT(Described({DenseStep(11)}, kGreyFloats).NamesOn(without), ElementsAre("register"));
  EXPECT_EQ(loads, 0);
  EXPECT_THAT(Described({DenseStep(99)}, kGreyFloats).NamesOn(without), ElementsAre("register"));
  EXPECT_THAT([&] { return Described({DenseStep(65)}, kGreyFloats, 1, "fft").NamesOn(without); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("it is missing")));
}

TEST(Choice, FitsAnExtremumToTheSharedMemory) {
  const Described disk({{"dilate:size=61,shape=disk"}}, kGreyFloats);
  EXPECT_THAT(disk.NamesOn(), ElementsAre("runs"));
  EXPECT_THAT(disk.NamesOn({.sm = 75, .shared_bytes = 64 << 10}), ElementsAre("direct"));
}

TEST(Parts, KeepAnImageThatCannotBeFusedFromThoseThatCan) {
  std::vector<std::shared_ptr<const Plan>> plans;
  const auto work = [&](const std::string& step, int width) {
    const Shape shape{width, 200, 4};
    const Plan& plan = *plans.emplace_back(Chain({{step}}, {}).PlanFor({kU8, 4, true, kU8}));
    return Work{&plan, {.shape = shape}, {.shape = plan.OutputShape(shape)}};
  };
  const auto sizes = [](const std::vector<Work>& batch) {
    std::vector<std::size_t> counts;
    for (const auto& part : cuda::PartsThatRunAlike(batch, kH100)) counts.push_back(part.size());
    return counts;
  };
  const std::string shrink = "resize:width=224";
  EXPECT_THAT(sizes({work(shrink, 300), work(shrink, 9000), work(shrink, 400)}), ElementsAre(2, 1));
  EXPECT_THAT(sizes({work("gaussian:sigma=2", 9), work("gaussian:sigma=2.05", 9),
                     work("gaussian:sigma=2", 50)}),
              ElementsAre(2, 1));
  std::vector<Work> many;
  many.reserve(20);
  for (int i = 0; i < 20; ++i)
    many.push_back(work(std::format("gaussian:sigma={},size=9", 1 + i), 9));
  EXPECT_THAT(sizes(many), ElementsAre(20));
}

TEST(DeviceBytes, CountsCopiesAndTheImagesBetweenPasses) {
  const auto images = [](const std::vector<Step>& steps) {
    return static_cast<double>(Described(steps, kFrame).DeviceBytes()) / kFrame.bytes();
  };
  const auto about = [](double count) { return AllOf(Ge(count), Le(count + 0.5)); };
  EXPECT_THAT(images({{"gaussian"}, {"sharpen"}}), about(2));
  EXPECT_THAT(images({DenseStep(11), DenseStep(11)}), about(2 + 4));
  EXPECT_THAT(images({{"gaussian:sigma=20"}}), about(2 + 4));
  // However long a chain is, two images take turns, and its passes share one temporary.
  EXPECT_THAT(images(std::vector<Step>(30, {"gaussian:sigma=20"})), about(2 + 3 * 4));
}

}  // namespace
}  // namespace sluice::testing
