// Which kernel runs a pass, and the memory that it takes. None of this needs a GPU.

#include <gmock/gmock.h>

#include "kernels/cuda/enqueue.h"
#include "kernels/cuda/linear/selection.h"
#include "kernels/cuda/schedule.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::Le;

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
    return cuda::Select(correlation, cuda::Schedule(batch_).pass(0), target).form;
  }

  [[nodiscard]] std::vector<std::string_view> NamesOn(const cuda::Target& target = kH100) const {
    std::vector<std::string_view> names;
    for (const auto& choice : cuda::Schedule(batch_).Choose(target)) names.push_back(choice.name);
    return names;
  }

  [[nodiscard]] std::size_t DeviceBytes() const { return cuda::DeviceBytes(batch_.front(), kH100); }

 private:
  std::shared_ptr<const Plan> plan_;
  std::vector<Work> batch_;
};

TEST(Choice, TakesTheAcceleratorOnlyWhereThereIsOne) {
  const Described dense({DenseStep(11)}, kGreyFloats);
  EXPECT_EQ(dense.FormOn(kH100), &cuda::kTmaForm);
  EXPECT_EQ(dense.FormOn({.sm = 120}), &cuda::kTmaForm);
  for (const int sm : {75, 80, 89}) EXPECT_EQ(dense.FormOn({.sm = sm}), &cuda::kUnrolledForm);
}

TEST(Choice, TakesTheCheapestFormOfRegisterWhetherNamedOrNot) {
  for (const char* implementation : {"auto", "register"}) {
    const auto form = [&](const Step& step, const Shape& shape) {
      return Described({step}, shape, 16, implementation).FormOn(kH100);
    };
    for (int size = 3; size <= 21; size += 2) {
      EXPECT_EQ(form(DenseStep(size), kGreyFloats),
                size < 7 ? &cuda::kUnrolledForm : &cuda::kTmaForm);
      EXPECT_EQ(form(DenseStep(size), kFrame),
                size <= 13 ? &cuda::kByteForm : &cuda::kUnrolledForm);
    }
    EXPECT_EQ(form(DenseStep(3), {1919, 1080, 3}), &cuda::kUnrolledForm);
    EXPECT_EQ(form(DenseStep(23), kGreyFloats), &cuda::kGeneralForm);
    EXPECT_EQ(form({"box:size=1x7"}, kGreyFloats), &cuda::kUnrolledForm);
    EXPECT_EQ(form({"box:size=1x63"}, kFrame), &cuda::kColumnForm);
  }
}

TEST(Choice, CrossesOverWhereTheMeasurementsDo) {
  const auto name = [](const Step& step, const Shape& shape = kGreyFloats, int count = 16) {
    return Described({step}, shape, count).NamesOn().front();
  };
  EXPECT_EQ(name({"box:size=3"}), "register");
  EXPECT_EQ(name({"box:size=5"}), "separable");
  EXPECT_EQ(name({"box:size=7"}, kFrame), "register");
  EXPECT_EQ(name({"box:size=9"}, kFrame), "separable");
  EXPECT_EQ(name({"box:size=63"}), "separable");
  EXPECT_EQ(name({"box:size=95"}), "running-sum");
  EXPECT_EQ(name({"gaussian:sigma=100"}), "separable");
  EXPECT_EQ(name(DenseStep(25)), "register");
  EXPECT_EQ(name(DenseStep(27)), "fft");
  EXPECT_EQ(name(DenseStep(65), {64, 64, 1, SampleType::kF32}, 1), "register");
}

TEST(Choice, KeepsSumsExactWhereAQuotientFollows) {
  const Shape rgba{1920, 1080, 4};
  EXPECT_THAT(Described({{"box:size=301"}}, rgba, 1, "auto", true).NamesOn(),
              ElementsAre("separable", ""));
  EXPECT_THAT(Described({{"disk:radius=40"}}, rgba, 1, "auto", true).NamesOn(),
              ElementsAre("register", ""));
}

TEST(Choice, DoesWithoutCufftAndLoadsItOnlyToUseIt) {
  static int loads = 0;
  cuda::Target without = kH100;
  without.load_cufft = [] { return ++loads, Status{Reason::kDeviceFault, "it is missing"}; };
  EXPECT_THAT(Described({DenseStep(11)}, kGreyFloats).NamesOn(without), ElementsAre("register"));
  EXPECT_EQ(loads, 0);
  EXPECT_THAT(Described({DenseStep(65)}, kGreyFloats).NamesOn(without), ElementsAre("register"));
  EXPECT_THAT([&] { return Described({DenseStep(65)}, kGreyFloats, 1, "fft").NamesOn(without); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("it is missing")));
}

TEST(Choice, FitsAnExtremumToTheSharedMemory) {
  const Described disk({{"dilate:size=61,shape=disk"}}, kGreyFloats);
  EXPECT_THAT(disk.NamesOn(), ElementsAre("runs"));
  EXPECT_THAT(disk.NamesOn({.sm = 75, .shared_bytes = 64 << 10}), ElementsAre("direct"));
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
