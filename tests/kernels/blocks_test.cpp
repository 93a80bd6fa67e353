// A result that is made in blocks equals the one that is made whole.

#include "common/blocks/blocks.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <format>
#include <random>

#include "common/base/names.h"
#include "common/base/samples.h"
#include "common/base/text.h"
#include "common/plan/any_sample.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

struct Voxels {
  explicit Voxels(const Shape& of) : shape(of), words(shape.bytes() / sizeof(double) + 1) {}

  std::byte* At(int x = 0, int y = 0, int z = 0) {
    const std::size_t pixel = (std::size_t{1} * z * shape.height + y) * shape.width + x;
    return reinterpret_cast<std::byte*>(words.data()) + pixel * PixelBytes(shape);
  }
  double operator[](std::size_t index) { return ReadAnySample(At(), shape.type, index); }

  Shape shape;
  std::vector<double> words;
};

template <class Visit>
void ForEachVoxel(const Shape& shape, const Visit& visit) {
  for (int z = 0; z < shape.depth; ++z) {
    for (int y = 0; y < shape.height; ++y) {
      for (int x = 0; x < shape.width; ++x) visit(x, y, z);
    }
  }
}

class BlocksTest : public ImplementationTest {
 protected:
  Voxels Filtered(const Plan& plan, Voxels& input) {
    if (lane_ == nullptr) lane_ = backend_->MakeLane();
    Voxels output(plan.OutputShape(input.shape));
    Work work{&plan, {input.At(), input.shape}, {output.At(), output.shape}};
    std::vector<double> scratch(backend_->MemoryFor(work).scratch_bytes / sizeof(double) + 1);
    work.scratch = reinterpret_cast<std::byte*>(scratch.data());
    lane_->Run({&work, 1}, Backlog::kNone);
    return output;
  }

  Voxels FilteredInBlocks(const std::shared_ptr<const Plan>& plan, Voxels& whole, const Rect& size,
                          int iterations = 0) {
    for (Blocks blocks(plan, whole.shape);; ++rounds_) {
      Voxels result(blocks.goal());
      Tally tally;
      const Shape& goal = result.shape;
      ForEachVoxel(goal, [&](int left, int top, int front) {
        if (left % size.width + top % size.height + front % size.depth != 0) return;
        const Rect part{left,
                        top,
                        std::min(size.width, goal.width - left),
                        std::min(size.height, goal.height - top),
                        front,
                        std::min(size.depth, goal.depth - front)};
        const Block block = blocks.At(part, iterations);
        Voxels input(block.input.ShapeIn(whole.shape));
        ForEachVoxel(input.shape, [&](int x, int y, int z) {
          const Selections& held = block.input;
          std::memcpy(input.At(x, y, z),
                      whole.At(held[0].PlaceOf(x), held[1].PlaceOf(y), held[2].PlaceOf(z)),
                      PixelBytes(whole.shape));
        });
        Voxels output = Filtered(PlanOfBlock(*plan, block), input);
        ASSERT_EQ(WholeImage(output.shape), (Rect{0, 0, part.width, part.height, 0, part.depth}));
        ForEachVoxel(output.shape, [&](int x, int y, int z) {
          std::memcpy(result.At(left + x, top + y, front + z), output.At(x, y, z),
                      PixelBytes(goal));
        });
        if (!blocks.measurement().done())
          blocks.measurement().Count({output.At(), output.shape}, part, tally);
      });
      if (blocks.measurement().done()) return result;
      blocks.measurement().EndRound(std::move(tally));
    }
  }

  Voxels Random(const Shape& shape) {
    Voxels voxels(shape);
    for (std::size_t i = 0; i < shape.samples(); ++i)
      WriteAnySample(voxels.At(), shape.type, i, Between(0, 12) * Between(0, 21));
    return voxels;
  }
  std::vector<std::string> RandomSteps(bool volume);
  int Between(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  template <class Choices>
  auto OneOf(const Choices& choices) {
    return choices[Between(0, static_cast<int>(choices.size()) - 1)];
  }

  std::mt19937 random_{19};  // NOLINT(bugprone-random-generator-seed): the cases are to repeat
  int rounds_ = 0;
  std::unique_ptr<Lane> lane_;
};

// Steps that jump at a threshold are only fed by exact ones, as rounding would otherwise show.
constexpr auto kExactSteps = std::to_array<std::string_view>(
    {"median:size=3", "dilate:size=5,shape=disk", "open:size=3", "percentile:rank=30",
     "resize:factor=1.3,method=nearest", "crop:width=9,height=7"});
constexpr auto kMeasuringSteps = std::to_array<std::string_view>(
    {"threshold:value=otsu", "contrast:low=3,high=80", "identity:scale=1"});
constexpr auto kSmoothSteps = std::to_array<std::string_view>(
    {"gaussian:sigma=1", "gaussian:sigma=2.5", "box:size=4", "sharpen:sigma=1", "dog:sigma=0.7",
     "sobel:axis=y,scale=0.1", "kernel:taps=0.1 0.2 0.3;0.4 0 -0.2,anchor_x=0",
     "deconvolve:sigma=0.6,iterations=2", "resize:factor=0.6", "resize:factor=1.7,method=cubic",
     "bin:size=2", "contrast:low=10", "erode:size=3"});
constexpr auto kStepsOfImages = std::to_array<std::string_view>(
    {"rotate:cw=90", "flip:direction=horizontal", "pad:width=150,height=140", "guided:radius=2",
     "bilateral:sigma=1,sigma_color=900", "resize:width=20,height=14,fit=cover",
     "resize:width=30,height=30,fit=contain,method=area", "gaussian:channel=0"});
constexpr auto kStepsOfVolumes = std::to_array<std::string_view>(
    {"project:method=mean", "crop:depth=2", "resize:depth=7", "resize:factor_z=0.7,method=nearest",
     "rotate:ccw=90,planes=1", "box:size=3x1x5"});

std::vector<std::string> BlocksTest::RandomSteps(bool volume) {
  std::vector<std::string> texts;
  if (Between(0, 1) == 0) texts.emplace_back(OneOf(kExactSteps));
  if (Between(0, 2) == 0) texts.emplace_back(OneOf(kMeasuringSteps));
  if (!volume && texts.size() < 2 && Between(0, 5) == 0) texts.emplace_back("clahe:tiles=3x2");
  for (int count = Between(1, 3); count > 0; --count) {
    texts.emplace_back(Between(0, 2) > 0
                           ? OneOf(kSmoothSteps)
                           : (volume ? OneOf(kStepsOfVolumes) : OneOf(kStepsOfImages)));
    if (Between(0, 3) == 0)
      texts.back() += std::format(",border={}", Name(static_cast<Border>(Between(1, 5))));
  }
  return texts;
}

TEST_P(BlocksTest, RandomChainsGiveWhatTheyGiveWhole) {
  int compared = 0;
  for (int trial = 0; trial < 500; ++trial) {
    const bool volume = trial % 3 == 0;
    const Options options{
        .border = static_cast<Border>(Between(1, 5)), .border_value = 5, .volume = volume};
    const std::vector<std::string> texts = RandomSteps(volume);
    const Shape shape{Between(9, volume ? 30 : 70), Between(9, volume ? 24 : 60),
                      Between(1, volume ? 2 : 4), OneOf(std::array{kU8, kU16, kI16, kF32}),
                      volume ? Between(1, 16) : 1};
    const ImageKind kind{.type = shape.type,
                         .channels = shape.channels,
                         .alpha = !volume && shape.channels == 4 && trial % 2 == 0,
                         .output_type = kF32,
                         .orientation = Between(0, 2) == 0 ? Between(1, 8) : 1,
                         .nodata = Between(0, 4) == 0 ? std::optional(12.0F) : std::nullopt};
    std::vector<Step> steps;
    steps.reserve(texts.size());
    for (const std::string& text : texts) steps.push_back({text});
    std::shared_ptr<const Plan> plan;
    Shape result;
    try {
      plan = Chain(steps, options).PlanFor(kind);
      result = plan->OutputShape(shape);
    } catch (const Error&) {
      continue;  // Such as a crop of an image that has become too small.
    }
    const auto side = [&](int whole) { return Between(DivideUp(whole, volume ? 3 : 5), whole); };
    const Rect size{0,
                    0,
                    std::max(4, side(result.width)),
                    std::max(4, side(result.height)),
                    0,
                    std::max(2, side(result.depth))};
    SCOPED_TRACE(std::format("trial {}: {} on {}x{} {}, {}, in blocks of {}", trial,
                             Join(texts, " then "), SizeText(WholeImage(shape)), shape.channels,
                             Name(shape.type), Name(options.border), SizeText(size)));
    Voxels input = Random(shape);
    Voxels want = Filtered(*plan, input);
    Voxels got = FilteredInBlocks(plan, input, size);
    double largest = 1;
    for (std::size_t i = 0; i < result.samples(); ++i)
      largest = std::fmax(largest, std::abs(want[i]));
    for (std::size_t i = 0; i < result.samples(); ++i) {
      if (std::isnan(want[i]) && std::isnan(got[i])) continue;
      ASSERT_NEAR(got[i], want[i], 3e-5 * largest) << "sample " << i;
    }
    ++compared;
  }
  EXPECT_GT(compared, 350);
}

TEST_P(BlocksTest, IntegersAreMeasuredInOneRoundAndFloatsInTwo) {
  for (const char* step : {"contrast", "threshold"}) {
    for (const SampleType type : {kU16, kF32}) {
      Voxels input = Random({40, 30, 1, type});
      rounds_ = 0;
      FilteredInBlocks(Chain({{step}}, {}).PlanFor({.type = type, .output_type = type}), input,
                       {0, 0, 16, 16});
      EXPECT_EQ(rounds_, type == kU16 ? 1 : 2) << step;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(BackEnds, BlocksTest, ::testing::Values("cpu", "auto"), TestName);

std::shared_ptr<const Plan> PlanOfFloats(const std::string& step, const Options& options) {
  return Chain({{step}}, options).PlanFor({.type = kF32, .output_type = kF32});
}

TEST(Blocks, ABlockInACornerHoldsOnlyWhatWrapReadsOfTheFarSides) {
  const Blocks blocks(PlanOfFloats("box:size=5", {.border = Border::kWrap}),
                      {60000, 60000, 1, kF32});
  const Selections input = blocks.At({0, 59900, 100, 100}).input;
  EXPECT_EQ(input[0], (Selection{0, 104, 102, 59896}));
  EXPECT_EQ(input[1], (Selection{0, 104, 2, 59896}));
}

TEST(Blocks, ManyIterationsGetAShorterHalo) {
  const Shape whole{4000, 4000, 1, kF32, 1000};
  const Rect size{0, 0, 256, 256, 0, 256};
  EXPECT_EQ(Blocks(PlanOfFloats("deconvolve:sigma=0.5,iterations=5", {.volume = true}), whole)
                .PracticalIterations(size),
            0);
  const Blocks blocks(PlanOfFloats("deconvolve:sigma=2,iterations=50", {.volume = true}), whole);
  EXPECT_EQ(blocks.InputOf(size, 0).width, 256 + 2 * 50 * 16);
  const int width = blocks.InputOf(size, blocks.PracticalIterations(size)).width;
  EXPECT_GE(width, 256 + 2 * 2 * 16);
  EXPECT_LT(width, 2 * 256);
}

TEST(Blocks, ABlockThatDoesNotFitItsPlanIsRefused) {
  const auto plan = PlanOfFloats("contrast", {});
  const Block sound = Blocks(plan, {50, 50, 1, kF32}).At({10, 10, 20, 20});
  const auto refuses = [&](const auto& spoil) {
    Block block = sound;
    spoil(block);
    EXPECT_THROW(PlanOfBlock(*plan, block), Error);
  };
  EXPECT_NO_THROW(PlanOfBlock(*plan, sound));
  refuses([](Block& block) { block.part.x = 40; });
  refuses([](Block& block) { --block.input[0].count; });
  refuses([](Block& block) { block.tables = {{1}}; });
}

}  // namespace
}  // namespace sluice::testing
