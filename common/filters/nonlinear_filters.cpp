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
  } else if (shape.depth > 1) {
    rank = shape.Ranked(step.sampling(), {step.skips_missing(), percent});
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
  // A box is a rectangle, and then a line along the depth.
  const bool ranked = !shape.taps.empty() || (round && shape.depth > 1);
  Value value = step.InputWithBorder();
  for (const bool maximum : maxima) {
    const float loser = (maximum ? -1 : 1) * std::numeric_limits<float>::infinity();
    if (step.skips_missing()) value = step.Add(Pointwise{point::FillMissing{loser}}, value);
    for (const Footprint& window : windows) {
      value = step.Add(
          !ranked ? Operation(Extremum{window, step.sampling(), maximum})
                  : shape.Ranked(step.sampling(), {.percent = maximum ? 100.0 : 0}, maximum),
          value);
    }
    if (!ranked && shape.depth > 1) {
      value =
          step.plan().AddAlongDepth(Extremum{{1, shape.depth}, step.sampling(), maximum}, value);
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
  if (given && arguments.Has("sigma_z")) throw Error(Reason::kBadStep, "sigma_z= goes with sigma=");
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
  // Multiplying out a volume's measured PSF would take a hundred times as long as a transform.
  const bool direct = !VolumeCorrelation{spread}.transforms() || spread->depth() == 1;
  const Correlation gather{.kernel = spread, .sampling = sampling, .direct = direct};
  const Correlation blur{.kernel = flipped, .sampling = sampling, .direct = direct};
  const float least_weight = direct ? 0 : 1e-4F;  // Well above a transform's rounding.
  const bool skips = step.skips_missing();
  const Value input = step.Input();

  // The ratios that are there are averaged. An estimate that none bears on stays as it is.
  Value weights = kInput;
  if (skips) {
    Correlation gather_presence = gather;
    if (sampling.border == Border::kConstant) gather_presence.sampling.border_value = 1;
    weights = step.Add(gather_presence, step.Add(Pointwise{point::Presence{}}, input));
  }
  Value estimate = step.Add(
      Pointwise{.function = point::WeightedSum{0, 0}, .epilogue = {.offset = 0.5F}}, input);
  for (int left = iterations; left > 0; --left) {
    using enum point::Correction::Kind;
    const Value before = estimate;
    const Value ratios = step.AddCorrected(blur, estimate, {kRatio, skips}, input);
    estimate =
        skips ? step.Add(Pointwise{point::Product{}}, estimate,
                         step.AddCorrected(gather, ratios, {kMean, true, least_weight}, weights))
              : step.AddCorrected(gather, ratios, {kProduct}, estimate);
    step.plan().MarkIteration(before, left);
  }
  if (!skips) return estimate;
  const Value borne =
      step.Add(Pointwise{point::Renormalize{.least_weight = least_weight}}, weights);
  return step.KeepMissing(step.Add(Pointwise{point::KeepMissing{}}, estimate, borne));
}

}  // namespace

std::vector<FilterEntry> NonlinearFilters() {
  const std::vector<ParameterInfo> window = WindowShape::Parameters();
  return {
      InDepth({{"median", "the middle value of a window, against speckles", window}, MedianOf}),
      InDepth({{"percentile", "the value that a given share of a window lies below",
                WindowShape::Parameters({{"rank", "", "that share, from 0 to 100"}})},
               PercentileOf}),
      {{"bilateral",
        "a blur that keeps edges",
        {{"sigma", "3", "of the blur, in pixels"},
         {"sigma_color", "",
          "differences well above this are edges; by default a tenth of the type's range, or 0.1 "
          "for f32"},
         {"size", "", "the window's diameter, odd; by default 3 sigma + 1"}}},
       BilateralOf},
      InDepth({{"erode", "the least value in a window", window}, Morphology<false>}),
      InDepth({{"dilate", "the greatest value in a window", window}, Morphology<true>}),
      InDepth({{"open", "erode, then dilate: removes what is bright and small", window},
               Morphology<false, true>}),
      InDepth({{"close", "dilate, then erode: removes what is dark and small", window},
               Morphology<true, false>}),
      InDepth(
          {{"tophat", "in - open: keeps what is bright and small, without its background",
            WindowShape::Parameters({{"dark", "0", "1 keeps what is dark instead: close - in"}})},
           TopHat}),
      InDepth({{"deconvolve",
                "Richardson-Lucy: undoes a known blur",
                {{"file", "",
                  "the point spread function; negative taps count as zero, and the sum as one"},
                 {"taps", "", "or its rows, split by semicolons"},
                 {"sigma", "", "or that of a Gaussian one"},
                 {"sigma_z", "", "along the depth of a volume, in slices; by default sigma"},
                 {"iterations", "10", "more are sharper and noisier"}}},
               Deconvolve}),
  };
}

}  // namespace sluice
