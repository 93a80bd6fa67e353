#include <algorithm>
#include <cmath>
#include <limits>

#include "common/filters/filters.h"
#include "common/filters/window_shapes.h"
#include "sluice/status.h"

namespace sluice {
namespace {

// A larger rectangle is quicker as a row and then a column.
constexpr int kLargestRectangleAtOnce = 31;
constexpr int kMaxIterations = 1000;

// As in SciPy, the median of a footprint's even count is the upper of the middle two.
Filtered Rank(const Arguments& arguments, StepBuilder& step, double percent) {
  const WindowShape shape(arguments);
  Operation rank = Median{shape.window, step.sampling(), {step.skips_missing(), percent}};
  if (!shape.is_rectangle()) {
    rank = shape.Ranked(step.sampling(),
                        {step.skips_missing(), percent == Ranking::kMedian ? 50 : percent});
  }
  return step.KeepMissing(step.Add(std::move(rank), step.InputWithBorder()));
}

Filtered MedianOf(const Arguments& arguments, StepBuilder& step) {
  return Rank(arguments, step, Ranking::kMedian);
}

Filtered PercentileOf(const Arguments& arguments, StepBuilder& step) {
  if (!arguments.Has("rank"))
    throw Error(Reason::kBadStep, "it needs rank=, a percentile from 0 to 100");
  const double percent = arguments.Between("rank", -100, 100);
  return Rank(arguments, step, percent < 0 ? percent + 100 : percent);
}

Filtered BilateralOf(const Arguments& arguments, StepBuilder& step) {
  const double sigma = arguments.Positive("sigma", kMaxKernelSide / 4);
  // OpenCV's size.
  int side = 2 * std::max(1, static_cast<int>(std::lrint(1.5 * sigma))) + 1;
  if (arguments.Has("size")) side = arguments.Integer("size", 1, kMaxKernelSide);
  if (side % 2 == 0) arguments.Refuse("size", "odd");
  double sigma_color = step.image().source_type == SampleType::kU8 ? 25.5 : 6553.5;
  if (step.image().source_type == SampleType::kF32) sigma_color = 0.1;
  if (arguments.Has("sigma_color")) sigma_color = arguments.Positive("sigma_color");
  // Below this the weights' factors leave float's range.
  const auto held = [](double value) { return static_cast<float>(std::max(value, 1e-30)); };
  return step.Add(Bilateral{{side, side, true},
                            step.sampling(),
                            held(std::max(sigma, 1e-3)),
                            held(sigma_color),
                            step.skips_missing()},
                  step.Input());
}

// Erodes and dilates in the order given, where true is to dilate.
Value Morph(const Arguments& arguments, StepBuilder& step, std::initializer_list<bool> maxima) {
  const WindowShape shape(arguments);
  const auto [width, height, round] = shape.window;
  std::vector<Footprint> windows{shape.window};
  if (shape.is_rectangle() && std::max(width, height) > kLargestRectangleAtOnce &&
      std::min(width, height) > 1) {
    windows = {{width, 1}, {1, height}};
  }
  Value value = step.InputWithBorder();
  for (const bool maximum : maxima) {
    const float loser = (maximum ? -1 : 1) * std::numeric_limits<float>::infinity();
    if (step.skips_missing()) value = step.Add(Pointwise{point::FillMissing{loser}}, value);
    for (const Footprint& window : windows) {
      value = step.Add(shape.taps.empty() ? Operation(Extremum{window, step.sampling(), maximum})
                                          : shape.Ranked(step.sampling(),
                                                         {.percent = maximum ? 100.0 : 0}, maximum),
                       value);
    }
    if (step.skips_missing()) value = step.Add(Pointwise{point::MarkMissing{loser}}, value);
    value = step.KeepMissing(value);
  }
  return value;
}

template <bool... kMaxima>
Filtered Morphology(const Arguments& arguments, StepBuilder& step) {
  return Morph(arguments, step, {kMaxima...});
}

Filtered TopHat(const Arguments& arguments, StepBuilder& step) {
  const bool dark = arguments.Flag("dark");
  const float sign = dark ? 1 : -1;
  return step.Add(Pointwise{point::WeightedSum{sign, -sign}}, Morph(arguments, step, {dark, !dark}),
                  step.Input());
}

// The method keeps to positive numbers, so the noise below zero in a measured one is cut off.
Kernel MeasuredPointSpread(const Arguments& arguments) {
  Taps taps = GivenTaps(arguments);
  for (float& tap : taps.values) tap = std::max(tap, 0.0F);
  Kernel kernel(std::move(taps));
  if (kernel.Sum() == 0)
    throw Error(Reason::kBadStep, "the point spread function has no positive tap");
  kernel.Normalize();
  return kernel;
}

// The point spread function as it is, and turned by 180 degrees.
auto PointSpread(const Arguments& arguments, StepBuilder& step) {
  const bool given =
      arguments.attached_taps() != nullptr || arguments.Has("file") || arguments.Has("taps");
  if (given == arguments.Has("sigma")) {
    throw Error(Reason::kBadStep,
                "give the point spread function by one of file=, taps= and sigma=");
  }
  if (!given) {
    const auto symmetric = GaussianKernel(arguments, "sigma", step);
    return std::pair(symmetric, symmetric);
  }
  const auto spread = step.CachedKernel("taps", [&] { return MeasuredPointSpread(arguments); });
  const auto flip = [&] {
    Kernel flipped = *spread;
    flipped.Flip();
    return flipped;
  };
  return std::pair(spread, step.CachedKernel("flipped", flip));
}

// Richardson-Lucy, from a flat first estimate.
Filtered Deconvolve(const Arguments& arguments, StepBuilder& step) {
  const int iterations = arguments.Integer("iterations", 1, kMaxIterations);
  step.IgnoreMissingByDefault();  // Else one NaN would grow by the PSF's width in each iteration.
  const auto [spread, flipped] = PointSpread(arguments, step);
  const Sampling sampling{step.sampling().border};
  const Correlation gather{.kernel = spread, .sampling = sampling, .direct = true};
  const Correlation blur{.kernel = flipped, .sampling = sampling, .direct = true};
  const Value input = step.Input();
  const auto each = [&](point::Function function, Value a, std::optional<Value> b = {}) {
    return step.Add(Pointwise{function}, a, b);
  };

  Value estimate = step.Add(
      Pointwise{.function = point::WeightedSum{0, 0}, .epilogue = {.offset = 0.5F}}, input);
  const auto ratio = [&] { return each(point::Ratio{}, input, step.Add(blur, estimate)); };
  if (!step.skips_missing()) {
    for (int i = 0; i < iterations; ++i) {
      estimate = each(point::Product{}, estimate, step.Add(gather, ratio()));
    }
    return estimate;
  }

  // The ratios that are there are averaged. An estimate that none bears on stays as it is.
  Correlation gather_presence = gather;
  if (sampling.border == Border::kConstant) gather_presence.sampling.border_value = 1;
  const Value weights = step.Add(gather_presence, each(point::Presence{}, input));
  Value mean = kInput;
  for (int i = 0; i < iterations; ++i) {
    const Value sums = step.Add(gather, each(point::FillMissing{0}, ratio()));
    mean = each(point::Renormalize{}, sums, weights);
    estimate = each(point::Product{}, estimate, each(point::FillMissing{1}, mean));
  }
  return step.KeepMissing(each(point::KeepMissing{}, estimate, mean));
}

}  // namespace

std::vector<FilterEntry> NonlinearFilters() {
  const std::vector<ParameterInfo> window = WindowShape::Parameters();
  return {
      {{"median", "the middle value of a window, against speckles", window}, MedianOf},
      {{"percentile", "the value that a given share of a window lies below",
        WindowShape::Parameters({{"rank", "", "that share, from 0 to 100"}})},
       PercentileOf},
      {{"bilateral",
        "a blur that keeps edges",
        {{"sigma", "3", "of the blur, in pixels"},
         {"sigma_color", "",
          "differences well above this are edges; by default a tenth of the type's range, or 0.1 "
          "for f32"},
         {"size", "", "the window's diameter, odd; by default 3 sigma + 1"}}},
       BilateralOf},
      {{"erode", "the least value in a window", window}, Morphology<false>},
      {{"dilate", "the greatest value in a window", window}, Morphology<true>},
      {{"open", "erode, then dilate: removes what is bright and small", window},
       Morphology<false, true>},
      {{"close", "dilate, then erode: removes what is dark and small", window},
       Morphology<true, false>},
      {{"tophat", "in - open: keeps what is bright and small, without its background",
        WindowShape::Parameters({{"dark", "0", "1 keeps what is dark instead: close - in"}})},
       TopHat},
      {{"deconvolve",
        "Richardson-Lucy: undoes a known blur",
        {{"file", "", "the point spread function; negative taps count as zero, and the sum as one"},
         {"taps", "", "or its rows, split by semicolons"},
         {"sigma", "", "or that of a Gaussian one"},
         {"iterations", "10", "more are sharper and noisier"}}},
       Deconvolve},
  };
}

}  // namespace sluice
