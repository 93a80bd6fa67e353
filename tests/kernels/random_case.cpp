#include "tests/kernels/random_case.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <numeric>
#include <random>

#include "common/base/names.h"

namespace sluice::testing {
namespace {

class Dice {
 public:
  explicit Dice(std::uint32_t seed) : engine_(seed) {}

  int Between(int least, int most) {
    return least + static_cast<int>(engine_() % (most - least + 1));
  }
  bool OneIn(int chances) { return Between(1, chances) == 1; }
  // Exact in a float, and so is the product of two.
  double Fraction(double least, double most) {
    return Between(static_cast<int>(least * 1024), static_cast<int>(most * 1024)) / 1024.0;
  }
  template <class T>
  T From(const std::vector<T>& choices) {
    return choices[Between(0, static_cast<int>(choices.size()) - 1)];
  }

 private:
  std::mt19937 engine_;
};

// One step twice over: for Sluice, and for the reference.
struct BothSteps {
  Step step;
  reference::Step expected;
};

void SetTaps(reference::Step& step, const std::vector<double>& row,
             const std::vector<double>& column) {
  step.width = static_cast<int>(row.size());
  step.height = static_cast<int>(column.size());
  step.anchor_x = step.width / 2;
  step.anchor_y = step.height / 2;
  step.taps.clear();
  for (const double down : column) {
    for (const double across : row) step.taps.push_back(down * across);
  }
}

void Normalize(std::vector<double>& taps) {
  const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
  for (double& tap : taps) tap /= sum;
}

BothSteps GaussianStep(Dice& dice, bool sharpen, const CaseRules& rules, SampleType source) {
  const double sigma = dice.Fraction(0.3, rules.size.value_or(rules.largest_kernel) / 8.0 + 0.3);
  const int size =
      rules.size.value_or(std::lround((source == SampleType::kU8 ? 6 : 8) * sigma + 1)) | 1;
  std::vector<double> bell;
  for (int x = -size / 2; x <= size / 2; ++x)
    bell.push_back(std::exp(-x * x / (2 * sigma * sigma)));
  Normalize(bell);

  BothSteps both{{std::format("{}:sigma={}", sharpen ? "sharpen" : "gaussian", sigma)}};
  if (rules.size) both.step.text += std::format(",size={}", size);
  SetTaps(both.expected, bell, bell);
  if (sharpen) {
    const double amount = dice.Fraction(0.1, 2);
    both.step.text += std::format(",amount={}", amount);
    for (double& tap : both.expected.taps) tap *= -amount;
    both.expected.input_weight = 1 + amount;
  }
  return both;
}

// `values` draws the taps, apart from all else, so that the images of a batch can differ in them.
BothSteps CustomStep(Dice& dice, Dice& values, StepKind kind, int width, int height, bool centred) {
  const auto draw = [&](int count) {
    std::vector<double> taps(count);
    for (double& tap : taps) tap = values.Fraction(kind == StepKind::kBlur ? 0.01 : -1, 1);
    return taps;
  };
  BothSteps both;
  reference::Step& expected = both.expected;
  const std::vector<double> row = draw(width);
  SetTaps(expected, row, draw(height));
  if (kind != StepKind::kRankOne) expected.taps = draw(width * height);
  both.step.taps = {width, height, {expected.taps.begin(), expected.taps.end()}};

  if (!centred && dice.OneIn(3)) {
    expected.anchor_x = dice.Between(0, width - 1);
    expected.anchor_y = dice.Between(0, height - 1);
  }
  const bool flip = !centred && dice.OneIn(3);
  both.step.text = std::format("kernel:anchor_x={},anchor_y={},flip={:d},normalize={:d}",
                               expected.anchor_x, expected.anchor_y, flip, kind == StepKind::kBlur);
  if (kind == StepKind::kBlur) Normalize(expected.taps);
  if (flip) {
    std::ranges::reverse(expected.taps);
    expected.anchor_x = width - 1 - expected.anchor_x;
    expected.anchor_y = height - 1 - expected.anchor_y;
  }
  return both;
}

BothSteps StepOfKind(Dice& dice, Dice& values, StepKind kind, const CaseRules& rules,
                     SampleType source) {
  const auto side = [&] { return dice.Between(1, dice.OneIn(2) ? 7 : rules.largest_kernel); };
  const bool square = rules.size || dice.OneIn(2);
  const int width = rules.size.value_or(side());
  const int height = square ? width : side();
  BothSteps both;
  if (kind == StepKind::kGaussian || kind == StepKind::kSharpen) {
    both = GaussianStep(dice, kind == StepKind::kSharpen, rules, source);
  } else if (kind == StepKind::kBox) {
    both.step.text = std::format("box:size={}x{}", width, height);
    SetTaps(both.expected, std::vector(width, 1.0 / width), std::vector(height, 1.0 / height));
  } else if (kind == StepKind::kSobel) {
    const bool across = dice.OneIn(2);
    const std::vector<double> difference{-1, 0, 1};
    const std::vector<double> smoothing{1, 2, 1};
    both.step.text = across ? "sobel:axis=x" : "sobel:axis=y";
    SetTaps(both.expected, across ? difference : smoothing, across ? smoothing : difference);
  } else {
    both = CustomStep(dice, values, kind, width, height, square);
  }
  return both;
}

BothSteps RandomStep(Dice& dice, Dice& values, const CaseRules& rules, const Task& task) {
  const auto kind =
      rules.kinds.empty() ? static_cast<StepKind>(dice.Between(0, 6)) : dice.From(rules.kinds);
  BothSteps both = StepOfKind(dice, values, kind, rules, task.input.shape.type);
  reference::Step& expected = both.expected;
  expected.border = task.options.border;
  expected.border_value = task.options.border_value;
  if (dice.OneIn(3)) {
    expected.border = static_cast<Border>(dice.Between(1, 5));
    both.step.text += ",border=" + Name(expected.border);
  }
  // Signed taps get a scale and an offset that keep most integer results off the ends of the range.
  const bool is_signed = kind == StepKind::kDense || kind == StepKind::kRankOne;
  if (is_signed || dice.OneIn(4)) {
    expected.scale = dice.Fraction(0.25, 1.5) / (is_signed ? std::max(expected.width, 2) : 1);
    expected.offset = task.input.shape.type == SampleType::kF32 ? 0.25 : dice.Fraction(0, 128);
    both.step.text += std::format(",scale={},offset={}", expected.scale, expected.offset);
  }
  return both;
}

Image RandomImage(Dice& dice, const Shape& shape, bool alpha, bool with_nan) {
  Image noise(shape);
  reference::FillWithNoise(noise.view(), dice.Between(0, 1 << 30));
  std::vector<double> samples = reference::ToDoubles(noise.view());
  // A transparent top half, to have windows with no alpha at all, and holes below it.
  for (std::size_t i = shape.channels - 1; alpha && i < samples.size(); i += shape.channels) {
    samples[i] =
        i < samples.size() / 2 || i / shape.channels % 7 < 3 ? 0 : std::abs(samples[i] + 1) / 2;
  }
  if (with_nan) {
    samples[dice.Between(0, static_cast<int>(samples.size()) - 1)] =
        std::numeric_limits<double>::quiet_NaN();
  }
  return {shape, samples};
}

}  // namespace

Case RandomCase(std::uint32_t seed, const CaseRules& rules) {
  Dice dice(seed);
  const auto any_type = [&] { return static_cast<SampleType>(dice.From<int>({1, 1, 2, 3, 4, 4})); };
  const SampleType type = rules.type.value_or(any_type());
  const int channels = rules.channels.value_or(dice.From<int>({1, 1, 1, 2, 3, 3, 4, 4, 7}));
  const bool alpha = !rules.plain && (channels == 2 || channels == 4) && dice.OneIn(2);
  const Options options{.border = static_cast<Border>(dice.Between(1, 5)),
                        .border_value = dice.From<float>({0, 0, 7, 0.5}),
                        .alpha = alpha ? AlphaMode::kAuto : AlphaMode::kPlain,
                        .output_type = !rules.plain && dice.OneIn(3) ? any_type() : type};
  const int steps = rules.steps.value_or(dice.From<int>({1, 1, 1, 2, 2, 3, 5}));
  const int multiple = rules.width_multiple > 0 ? rules.width_multiple : dice.From<int>({1, 1, 8});
  const bool own_taps = !rules.plain && dice.OneIn(3);
  const bool one_size = rules.one_size || dice.OneIn(3);
  const int step_seed = dice.Between(0, 1 << 30);

  Case made{.description = std::format("seed {}: {} to {}, {} channels, alpha {}, border {} {};",
                                       seed, Name(type), Name(*options.output_type), channels,
                                       alpha, Name(options.border), options.border_value)};
  for (int index = dice.Between(1, 3); index > 0; --index) {
    const auto side = [&] { return dice.Between(1, dice.OneIn(4) ? 4 : rules.largest_side); };
    Shape shape{(side() + multiple - 1) / multiple * multiple, side(), channels, type};
    if (one_size && !made.tasks.empty()) shape = made.tasks.front().input.shape;
    const bool with_nan = type == SampleType::kF32 && !alpha && !rules.finite && dice.OneIn(3);
    Task& task = made.tasks.emplace_back(RandomImage(dice, shape, alpha, with_nan),
                                         std::vector<Step>(), options);
    reference::Job& job = made.jobs.emplace_back(std::vector<reference::Step>(), alpha);
    made.description += std::format(" {}x{}", shape.width, shape.height);

    Dice step_dice(step_seed);
    Dice values(step_seed + (own_taps ? index : 0));
    for (int i = 0; i < steps; ++i) {
      const auto [step, expected] = RandomStep(step_dice, values, rules, task);
      task.steps.push_back(step);
      job.steps.push_back(expected);
      if (index > 1) continue;
      made.description += std::format("; {} ({}x{})", step.text, expected.width, expected.height);
    }
  }
  return made;
}

}  // namespace sluice::testing
