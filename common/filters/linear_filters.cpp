#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <numbers>
#include <numeric>
#include <span>

#include "common/base/samples.h"
#include "common/filters/filters.h"
#include "common/filters/taps_text.h"
#include "sluice/status.h"

namespace sluice {
namespace {

constexpr int kMaxSigma = kMaxKernelSide / 8;
constexpr int kMaxDenseRadius = 511;

std::vector<float> GaussianTaps(int size, double sigma) {
  std::vector<double> bell;
  for (int x = -(size / 2); x <= size / 2; ++x) {
    bell.push_back(std::exp(-0.5 * (x / sigma) * (x / sigma)));
  }
  const double sum = std::accumulate(bell.begin(), bell.end(), 0.0);
  std::vector<float> taps(bell.size());
  std::ranges::transform(bell, taps.begin(), [&](double y) { return static_cast<float>(y / sum); });
  return taps;
}

void NoteCubicVoxels(const Arguments& arguments, StepBuilder& step) {
  // After a resize, the file no longer says what the voxels are like.
  const bool resized = std::ranges::any_of(step.plan().plan().passes, [](const Pass& pass) {
    return std::holds_alternative<Resample>(pass.operation) ||
           (pass.aspect == Aspect::kDepth && std::holds_alternative<Remap>(pass.operation));
  });
  step.plan().demands().cubic_voxels |=
      !arguments.HasInDepth("sigma_z") && arguments.in_depth() && !resized;
}

// Around the origin, where y grows downwards.
Taps Tabulate(int radius_x, int radius_y, const std::function<double(int x, int y)>& tap) {
  Taps taps{2 * radius_x + 1, 2 * radius_y + 1};
  for (int y = -radius_y; y <= radius_y; ++y) {
    for (int x = -radius_x; x <= radius_x; ++x)
      taps.values.push_back(static_cast<float>(tap(x, y)));
  }
  return taps;
}

Kernel Mean(Taps taps) {
  Kernel kernel(std::move(taps));
  kernel.Normalize();
  return kernel;
}

// A filter that is one correlation, whose taps follow from its arguments alone.
template <Kernel (*kMake)(const Arguments&)>
Filtered Correlating(const Arguments& arguments, StepBuilder& step) {
  return LinearFilter{step.CachedKernel("taps", [&] { return kMake(arguments); })};
}

double Radians(const Arguments& arguments, std::string_view key) {
  return std::remainder(arguments.Number(key), 360) * std::numbers::pi / 180;
}

Kernel OneTap(const Arguments& /*arguments*/) { return {{1}, {1}}; }

// It adds no pass to samples that arithmetic would round, or that will be converted anyway.
Filtered Identity(const Arguments& arguments, StepBuilder& step) {
  const PlanBuilder& plan = step.plan();
  const ImageKind& kind = plan.plan().kind;
  const bool needless = !IsComputable(kind.type) || plan.settings().target_colours != 0;
  return needless ? step.InputToMove() : Correlating<OneTap>(arguments, step);
}

Filtered Gaussian(const Arguments& arguments, StepBuilder& step) {
  // As in SciPy, so that a sweep of sigmas can start at 0.
  if (arguments.Number("sigma") == 0 &&
      (!arguments.Has("sigma_y") || arguments.Number("sigma_y") == 0) &&
      (!arguments.HasInDepth("sigma_z") || arguments.Number("sigma_z") == 0))
    return Identity(arguments, step);
  return LinearFilter{GaussianKernel(arguments, "sigma", step)};
}

Kernel Box(const Arguments& arguments) {
  const auto [width, height, depth] = arguments.Size("size");
  const auto mean = [](int size) { return std::vector<float>(size, 1 / static_cast<float>(size)); };
  return {mean(width), mean(height), mean(depth)};
}

Kernel Disk(const Arguments& arguments) {
  const double radius = arguments.Positive("radius", kMaxDenseRadius);
  const auto reach = static_cast<int>(radius);
  return Mean(
      Tabulate(reach, reach, [&](int x, int y) { return x * x + y * y <= radius * radius; }));
}

// A tap fades to nothing one pixel from the line.
Kernel Motion(const Arguments& arguments) {
  const double half = std::max(0.0, arguments.Positive("length", 2 * kMaxDenseRadius - 1) - 1) / 2;
  const double right = std::cos(Radians(arguments, "angle"));
  const double down = -std::sin(Radians(arguments, "angle"));
  const auto reach = [&](double direction) {
    return static_cast<int>(std::ceil(half * std::abs(direction) - 1e-9));
  };
  return Mean(Tabulate(reach(right), reach(down), [&](int x, int y) {
    const double along = std::clamp(x * right + y * down, -half, half);
    return std::max(0.0, 1 - std::hypot(x - along * right, y - along * down));
  }));
}

Filtered Sharpen(const Arguments& arguments, StepBuilder& step) {
  const auto blur = GaussianKernel(arguments, "sigma", step);
  const double amount = arguments.Number("amount");
  const double threshold = arguments.Number("threshold");
  if (threshold < 0) arguments.Refuse("threshold", "zero or more");
  if (threshold == 0) return LinearFilter{blur, -amount, 1 + amount};
  const point::UnsharpMask mask{static_cast<float>(amount), static_cast<float>(threshold)};
  return step.Add(Pointwise{mask}, step.Correlate(blur), step.Input());
}

Filtered Highpass(const Arguments& arguments, StepBuilder& step) {
  return LinearFilter{GaussianKernel(arguments, "sigma", step), -1, 1};
}

using Kernels = std::vector<std::shared_ptr<const Kernel>>;

// Each of them is separable, which their sum is not.
Value Combined(StepBuilder& step, const point::Function& combine, const Kernels& kernels) {
  Value value = step.Correlate(kernels.front());
  for (const auto& kernel : std::span(kernels).subspan(1))
    value = step.Add(Pointwise{combine}, value, step.Correlate(kernel));
  return value;
}

// For each axis that the step has: the kernel that is `factor(axis, true)` along it, and
// `factor(other, false)` along the others.
Kernels AlongEachAxis(const Arguments& arguments, StepBuilder& step,
                      const std::function<std::vector<float>(Axis, bool)>& factor) {
  Kernels kernels;
  for (const Axis axis : std::span(kAxes).first(arguments.in_depth() ? 3 : 2)) {
    const auto along = [&](Axis other) { return factor(other, other == axis); };
    kernels.push_back(step.CachedKernel(std::to_string(kernels.size()), [&] {
      return Kernel(along(Axis::kX), along(Axis::kY),
                    arguments.in_depth() ? along(Axis::kZ) : std::vector{1.0F});
    }));
  }
  return kernels;
}

template <int kSide, int kMiddle>
Filtered Derivative(const Arguments& arguments, StepBuilder& step) {
  const Kernels kernels = AlongEachAxis(arguments, step, [](Axis /*axis*/, bool own) {
    return own ? std::vector<float>{-1, 0, 1} : std::vector<float>{kSide, kMiddle, kSide};
  });
  const std::string axis = arguments.Choice("axis", {"x", "y", "z", "magnitude"});
  if (axis == "z") arguments.RequireDepth("axis=z");
  if (axis != "magnitude") return LinearFilter{kernels.at(axis.front() - 'x')};
  return Combined(step, point::Hypotenuse{}, kernels);
}

Kernel Laplacian(const Arguments& arguments) {
  if (!arguments.in_depth()) return Kernel(Taps{3, 3, {0, 1, 0, 1, -4, 1, 0, 1, 0}});
  constexpr int kCentre = 13;
  Taps taps{3, 3, std::vector<float>(27), 3};
  for (const int step : {1, 3, 9}) taps.values[kCentre - step] = taps.values[kCentre + step] = 1;
  taps.values[kCentre] = -6;
  return Kernel(std::move(taps));
}

Filtered LaplacianOfGaussian(const Arguments& arguments, StepBuilder& step) {
  NoteCubicVoxels(arguments, step);
  const auto factor = [&](Axis axis, bool curved) {
    const char* key = axis == Axis::kZ && arguments.Has("sigma_z") ? "sigma_z" : "sigma";
    const double sigma = arguments.Positive(key, kMaxSigma);
    if (sigma < 0.1) arguments.Refuse(key, "at least 0.1");
    const int radius = static_cast<int>(std::lround(4 * sigma));  // As SciPy's.
    std::vector<float> taps = GaussianTaps(2 * radius + 1, sigma);
    const double variance = sigma * sigma;
    for (int x = -radius; x <= radius && curved; ++x)
      taps[x + radius] = static_cast<float>(taps[x + radius] * (x * x / variance - 1) / variance);
    return taps;
  };
  return Combined(step, point::WeightedSum{1, 1}, AlongEachAxis(arguments, step, factor));
}

Filtered DifferenceOfGaussians(const Arguments& arguments, StepBuilder& step) {
  Arguments both = arguments;
  both.SetDefault("sigma2", std::format("{}", 1.6 * arguments.Positive("sigma")));
  if (arguments.HasInDepth("sigma_z")) {
    const double ratio = both.Positive("sigma2") / both.Positive("sigma");
    both.SetDefault("sigma2_z", std::format("{}", ratio * arguments.Number("sigma_z")));
  }
  return Combined(step, point::WeightedSum{1, -1},
                  {GaussianKernel(both, "sigma", step), GaussianKernel(both, "sigma2", step)});
}

// As OpenCV's getGaborKernel, which turns its taps by 180 degrees.
LinearFilter GaborFilter(const Arguments& arguments) {
  const double sigma = arguments.Positive("sigma");
  const double sigma_across = sigma / arguments.Positive("aspect");
  const double wavelength = arguments.Positive("wavelength");
  const double phase = Radians(arguments, "phase");
  const double cos = std::cos(Radians(arguments, "angle"));
  const double sin = std::sin(Radians(arguments, "angle"));
  const auto reach = [&](double along, double across) {
    const double radius = 3 * std::max(std::abs(sigma * along), std::abs(sigma_across * across));
    if (radius > kMaxDenseRadius) arguments.Refuse("sigma", "at most 170, also over aspect");
    return static_cast<int>(std::lrint(radius));
  };
  double envelope_sum = 0;
  Taps taps = Tabulate(reach(cos, sin), reach(sin, cos), [&](int x, int y) {
    const double along = -(x * cos + y * sin);
    const double distance = std::hypot(along / sigma, (x * sin - y * cos) / sigma_across);
    const double envelope = std::exp(-0.5 * distance * distance);
    envelope_sum += envelope;
    return envelope * std::cos(2 * std::numbers::pi * along / wavelength + phase);
  });
  CheckTaps(taps);
  return {std::make_shared<Kernel>(std::move(taps)),
          arguments.Flag("normalize") ? 1 / envelope_sum : 1};
}

Filtered Gabor(const Arguments& arguments, StepBuilder& step) {
  return step.CachedFilter("taps", [&] { return GaborFilter(arguments); });
}

Kernel Emboss(const Arguments& /*arguments*/) {
  return Kernel(Taps{3, 3, {-2, -1, 0, -1, 1, 1, 0, 1, 2}});
}

Kernel Custom(const Arguments& arguments) {
  Kernel kernel(GivenTaps(arguments));
  const auto anchor = [&](std::string_view key, int size) {
    return arguments.Has(key) ? arguments.Integer(key, 0, size - 1) : size / 2;
  };
  kernel.SetAnchor(
      anchor("anchor_x", kernel.width()), anchor("anchor_y", kernel.height()),
      arguments.HasInDepth("anchor_z") ? anchor("anchor_z", kernel.depth()) : kernel.depth() / 2);
  if (arguments.Flag("flip")) kernel.Flip();
  if (arguments.Flag("normalize")) {
    // What is left of a sum such as 0.1 + 0.2 - 0.3 is the rounding of its taps.
    if (std::abs(kernel.Sum()) <= 1e-7 * kernel.AbsoluteSum()) {
      throw Error(Reason::kBadStep, "the taps sum to zero, so normalize=1 cannot divide by it");
    }
    kernel.Normalize();
  }
  return kernel;
}

Kernel SampledGaussian(const Arguments& arguments, std::string_view sigma_key, SampleType source) {
  const Sides given = arguments.Has("size") ? arguments.OddSize("size") : Sides{0, 0, 0};
  const auto taps = [&](std::string_view key, int size) -> std::vector<float> {
    // As in SciPy, a sigma of zero leaves its axis alone.
    if (arguments.in_depth() && arguments.Number(key) == 0) return {1};
    if (size > 0) return GaussianTaps(size, arguments.Positive(key));
    const double sigma = arguments.Positive(key, kMaxSigma);
    // OpenCV's sizes: eight bits cannot show the tails beyond three sigma.
    const int sigmas = source == SampleType::kU8 ? 6 : 8;
    return GaussianTaps(static_cast<int>(std::lround(sigmas * sigma + 1)) | 1, sigma);
  };
  const std::string deep_key = std::format("{}_z", sigma_key);
  const std::string_view deep = arguments.HasInDepth(deep_key) ? deep_key : sigma_key;
  return {taps(sigma_key, given.width),
          taps(arguments.Has("sigma_y") ? "sigma_y" : sigma_key, given.height),
          arguments.in_depth() ? taps(deep, given.depth) : std::vector{1.0F}};
}

}  // namespace

std::shared_ptr<const Kernel> GaussianKernel(const Arguments& arguments, std::string_view sigma_key,
                                             StepBuilder& step) {
  const SampleType source = step.image().source_type;
  NoteCubicVoxels(arguments, step);
  return step.CachedKernel(std::format("{}{}", sigma_key, source == SampleType::kU8 ? " u8" : ""),
                           [&] { return SampledGaussian(arguments, sigma_key, source); });
}

Taps GivenTaps(const Arguments& arguments) {
  if (const Taps* attached = arguments.attached_taps()) {
    if (arguments.Has("taps")) throw Error(Reason::kBadStep, "give taps= or file=, not both");
    CheckTaps(*attached);
    if (attached->depth > 1)
      arguments.RequireDepth(std::format("a kernel of {} slices", attached->depth));
    return *attached;
  }
  if (arguments.Has("taps")) return ParseInlineTaps(arguments.Text("taps"));
  throw Error(Reason::kBadStep, arguments.Has("file")
                                    ? "the server opens no files; read it and attach the taps"
                                    : "it needs taps= or file=");
}

std::vector<FilterEntry> LinearFilters() {
  const ParameterInfo sigma{"sigma", "1", "standard deviation of the blur, in pixels"};
  const ParameterInfo size{
      "size", "",
      "taps, odd: N, WxH or WxHxD; by default 6 sigma + 1 for u8 images, else 8 sigma + 1"};
  const ParameterInfo axis{"axis", "x",
                           "x (to the right), y (down), z (in a volume), or magnitude"};
  const ParameterInfo sigma_z{"sigma_z", "",
                              "along the depth of a volume, in slices; by default sigma"};
  const std::string signed_result =
      "; signed, so use abs=1, offset=128, or an output type of i16 or f32";
  return {
      InDepth({{"identity", "leaves the pixels as they are, to convert or scale them", {}},
               Identity,
               {},
               true,
               Needing<ColourNeed::kAny>}),
      InDepth({{"gaussian",
                "Gaussian blur",
                {sigma, {"sigma_y", "", "downwards; by default sigma"}, size, sigma_z}},
               Gaussian}),
      InDepth({{"box",
                "the mean of a rectangle",
                {{"size", "3", "its size in pixels: N, WxH or WxHxD"}}},
               Correlating<Box>}),
      {{"disk", "the mean of a disk, as a lens blurs", {{"radius", "2", "in pixels"}}},
       Correlating<Disk>},
      {{"motion",
        "the mean along a line",
        {{"length", "9", "in pixels"},
         {"angle", "0", "degrees anticlockwise from the horizontal"}}},
       Correlating<Motion>},
      InDepth({{"sharpen",
                "unsharp mask: in + amount * (in - gaussian)",
                {sigma,
                 {"amount", "1", "strength"},
                 {"threshold", "0", "leaves samples that differ less than this from the blur"},
                 size,
                 sigma_z}},
               Sharpen}),
      InDepth({{"highpass", "in - gaussian" + signed_result, {sigma, size, sigma_z}}, Highpass}),
      InDepth({{"sobel", "3x3 Sobel derivative" + signed_result, {axis}}, Derivative<1, 2>}),
      InDepth({{"scharr", "3x3 Scharr derivative" + signed_result, {axis}}, Derivative<3, 10>}),
      InDepth({{"laplacian", "the four neighbours less four times the centre" + signed_result, {}},
               Correlating<Laplacian>}),
      InDepth({{"log", "Laplacian of Gaussian" + signed_result, {sigma, sigma_z}},
               LaplacianOfGaussian}),
      InDepth({{"dog",
                "difference of Gaussians" + signed_result,
                {sigma,
                 {"sigma2", "", "of the blur that is subtracted; by default 1.6 sigma"},
                 sigma_z,
                 {"sigma2_z", "", "along the depth; by default sigma_z * sigma2 / sigma"}}},
               DifferenceOfGaussians}),
      {{"gabor",
        "a wave under a Gaussian" + signed_result,
        {{"sigma", "4", "of the Gaussian along the wave, in pixels"},
         {"wavelength", "8", "in pixels"},
         {"angle", "0", "of the wave's direction, in degrees clockwise from the horizontal"},
         {"aspect", "1", "sigma over that across the wave"},
         {"phase", "0", "in degrees"},
         {"normalize", "1", "divides by the sum of the Gaussian"}}},
       Gabor},
      {{"emboss", "a relief, lit from the top left", {}}, Correlating<Emboss>},
      InDepth({{"kernel",
                "correlation with your own taps, used as written",
                {{"taps", "", "rows split by semicolons, such as 1 2 1;2 4 2;1 2 1"},
                 {"file", "", "text with a row of taps on each line, .npy, or an image"},
                 {"normalize", "0", "1 divides by the sum of the taps"},
                 {"flip", "0", "1 turns taps and anchor: true convolution"},
                 {"anchor_x", "", "the column that lies on the output pixel; by default width / 2"},
                 {"anchor_y", "", "the row that lies on the output pixel; by default height / 2"},
                 {"anchor_z", "", "the slice that does, in a volume; by default depth / 2"}}},
               Correlating<Custom>}),
  };
}

}  // namespace sluice
