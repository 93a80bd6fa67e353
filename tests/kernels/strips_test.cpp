#include "kernels/strips.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "kernels/cuda/cuda_backend.h"
#include "tests/kernels/random_case.h"

namespace sluice::testing {
namespace {

// A random case of one image, made tall enough for several strips.
Case TallCase(std::uint32_t seed) {
  Case drawn = RandomCase(seed, {.largest_kernel = 12, .largest_side = 60});
  drawn.tasks.erase(drawn.tasks.begin() + 1, drawn.tasks.end());
  Image& input = drawn.tasks.front().input;
  input = Image(
      {input.shape.width, 450 + static_cast<int>(seed), input.shape.channels, input.shape.type});
  reference::FillWithNoise(input.view(), seed);
  return drawn;
}

std::size_t CountStrips(const std::string& step, const Shape& shape, std::size_t strip_bytes) {
  return SplitIntoStrips(*Chain({{step}}, {}).PlanFor({}), shape, strip_bytes).size();
}

TEST(Strips, AreFewWhereTheyWouldNotPay) {
  EXPECT_EQ(CountStrips("box", {100, 1000}, 25'000), 4);
  EXPECT_EQ(CountStrips("box", {100, 1000}, 50'001), 1);
  EXPECT_EQ(CountStrips("box", {100, 100'000}, 1), 16);
  EXPECT_EQ(CountStrips("box:size=201", {100, 1000}, 1), 1);
  EXPECT_EQ(CountStrips("box:border=wrap", {100, 1000}, 1), 1);
}

class InStrips : public ImplementationTest {
 protected:
  // As a GPU's lane does it.
  Image FilterStripByStrip(const Task& task) {
    const Shape& shape = task.input.shape;
    Image whole(PlanOf(task)->OutputShape(shape));
    const auto row = [](auto& image, int y) {
      return image.bytes.begin() +
             static_cast<std::ptrdiff_t>(image.bytes.size() / image.shape.height * y);
    };
    for (const RowStrip& strip : SplitIntoStrips(*PlanOf(task), shape, 1)) {
      EXPECT_EQ(strip.top % kStripRowMultiple, 0);
      Task part{Image({shape.width, strip.bottom - strip.top, shape.channels, shape.type}),
                task.steps, task.options};
      std::copy(row(task.input, strip.top), row(task.input, strip.bottom),
                part.input.bytes.begin());
      const Image filtered = Run({part}).front();
      std::copy(row(filtered, strip.first - strip.top), row(filtered, strip.last - strip.top),
                row(whole, strip.first));
    }
    return whole;
  }
};

TEST_P(InStrips, GiveWhatTheWholeImageDoes) {
  const bool on_gpu = GetParam() != "cpu";
  static std::vector<std::unique_ptr<Backend>> kept;  // The harness keeps its last lane.
  if (on_gpu) backend_ = kept.emplace_back(MakeCudaBackend({.strip_bytes = 1})).get();
  int split = 0;
  for (std::uint32_t seed = 1; seed <= 60; ++seed) {
    const Case drawn = TallCase(seed);
    const Task& task = drawn.tasks.front();
    if (!CanRun(task)) continue;
    const std::size_t strips = SplitIntoStrips(*PlanOf(task), task.input.shape, 1).size();
    split += strips > 1 ? 1 : 0;
    BatchOutcome outcome;
    const Image output = on_gpu ? Run({task}, &outcome).front() : FilterStripByStrip(task);
    EXPECT_EQ(outcome.spans.size(), on_gpu ? 3 * strips : 0);
    const auto result = reference::Compare(drawn.jobs.front(), task.input.view(), output.view());
    ASSERT_LE(result.max_error, result.tolerance) << drawn.description << ": " << result.worst;
  }
  EXPECT_GE(split, 10);
}

INSTANTIATE_TEST_SUITE_P(Kernels, InStrips,
                         ::testing::Values("auto", "shared", "register", "separable", "tensor",
                                           "cpu"),
                         TestName);

}  // namespace
}  // namespace sluice::testing
