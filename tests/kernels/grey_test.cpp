#include <gmock/gmock.h>

#include "bench/reference/reference.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;

// In plain doubles, where `range` is full ink.
std::vector<double> Lumas(const Image& image, int colours, double range) {
  const std::vector<double> samples = reference::ToDoubles(image.view());
  std::vector<double> result;
  for (auto pixel = samples.begin(); pixel != samples.end(); pixel += image.shape.channels) {
    const auto light = [&](int c) {
      return colours == 4 ? (range - pixel[c]) * (range - pixel[3]) / range : pixel[c];
    };
    result.push_back(colours == 1 ? *pixel
                                  : 0.299 * light(0) + 0.587 * light(1) + 0.114 * light(2));
    result.insert(result.end(), pixel + colours, pixel + image.shape.channels);
  }
  return result;
}

class Greying : public ImplementationTest {};

TEST_P(Greying, MatchesDoublesForEveryTypeAndLayout) {
  const std::vector<std::pair<int, ChannelLayout>> layouts{
      {1, {1}}, {2, {1, true}}, {3, {3}}, {4, {3, true}}, {6, {3, true}}, {4, {4}}, {5, {4, true}}};
  for (const auto& [type, range] : {std::pair(SampleType::kU8, 255.0),
                                    {SampleType::kU16, 65535.0},
                                    {SampleType::kI16, 32768.0},
                                    {SampleType::kF32, 1.0}}) {
    for (const auto& [channels, layout] : layouts) {
      if (layout.cmyk() && type == SampleType::kI16) continue;  // No file has signed ink.
      std::vector<Task> tasks;
      for (const int width : {1, 301, 1030}) {
        tasks.push_back({.input = Noise({width, 19, channels, type}, width),
                         .steps = {{"grey"}},
                         .layout = layout});
      }
      const std::vector<Image> outputs = Run(tasks);
      const double tolerance = 1e-6 * range + (type == SampleType::kF32 ? 0 : 0.5);
      for (std::size_t i = 0; i < tasks.size(); ++i) {
        ASSERT_TRUE(
            ::testing::Value(reference::ToDoubles(outputs[i].view()),
                             ::testing::Pointwise(DoubleNear(tolerance),
                                                  Lumas(tasks[i].input, layout.colours, range))))
            << channels << " channels with a range of " << range;
      }
    }
  }
}

TEST_P(Greying, LaterStepsFindAlphaInItsNewPlace) {
  const Options alpha{.border = Border::kReplicate, .alpha = AlphaMode::kAuto};
  const Image red_beside_hidden_white({2, 1, 4},
                                      std::vector<double>{200, 0, 0, 255, 255, 255, 255, 0});
  EXPECT_THAT(Filter(red_beside_hidden_white, {"gray", "box:size=3x1"}, alpha),
              ElementsAre(60, 170, 60, 85));
  EXPECT_THAT(Filter(red_beside_hidden_white, {"grey:scale=0.5"}, alpha),
              ElementsAre(30, 255, 128, 0));
}

TEST_P(Greying, APixelIsMissingWhereAnyColourIs) {
  const Image pixels({2, 1, 3}, std::vector<double>{100, 9, 100, 10, 10, 10});
  EXPECT_THAT(Filter(pixels, {"grey"}, {.nodata = 9}), ElementsAre(9, 10));
}

TEST_P(Greying, RefusesChannelsThatAreNotColours) {
  EXPECT_THAT(
      [&] { Filter(Image({1, 1, 5}), {"grey"}); },
      ::testing::ThrowsMessage<Error>(::testing::HasSubstr("5 channels that are not colours")));
}

// Large enough for a GPU's lane to cut it into strips, whose rows differ in length on the two
// sides.
TEST_P(Greying, ALargeImageInAChain) {
  const Image input = Noise({1500, 1100, 3, SampleType::kF32});
  const Image grey({1500, 1100, 1, SampleType::kF32}, Lumas(input, 3, 1));
  EXPECT_TRUE(::testing::Value(Filter(input, {"grey", "dilate"}),
                               ::testing::Pointwise(DoubleNear(1e-6), Filter(grey, {"dilate"}))));
}

INSTANTIATE_TEST_SUITE_P(Kernels, Greying, ::testing::Values("auto", "cpu"), TestName);

}  // namespace
}  // namespace sluice::testing
