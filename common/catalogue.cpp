#include "common/catalogue.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>

#include "common/arguments.h"
#include "common/names.h"
#include "common/taps_text.h"
#include "common/text.h"
#include "sluice/status.h"

namespace sluice {
namespace {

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

Kernel GaussianKernel(const Arguments& arguments, SampleType source) {
  const double sigma = arguments.Positive("sigma");
  if (arguments.Has("size")) {
    const auto [width, height] = arguments.Size("size");
    if (width % 2 == 0 || height % 2 == 0) arguments.Refuse("size", "odd");
    return {GaussianTaps(width, sigma), GaussianTaps(height, sigma)};
  }
  constexpr int kMaxSigma = kMaxKernelSide / 8;
  if (sigma > kMaxSigma) arguments.Refuse("sigma", std::format("at most {}", kMaxSigma));
  // OpenCV's sizes: eight bits cannot show the tails beyond three sigma.
  const int sigmas = source == SampleType::kU8 ? 6 : 8;
  const auto taps = GaussianTaps(static_cast<int>(std::lround(sigmas * sigma + 1)) | 1, sigma);
  return {taps, taps};
}

LinearFilter Identity(const Arguments& /*arguments*/, SampleType /*source*/) {
  return {Kernel({1}, {1})};
}

LinearFilter Gaussian(const Arguments& arguments, SampleType source) {
  return {GaussianKernel(arguments, source)};
}

LinearFilter Box(const Arguments& arguments, SampleType /*source*/) {
  const auto [width, height] = arguments.Size("size");
  const auto mean = [](int size) { return std::vector<float>(size, 1 / static_cast<float>(size)); };
  return {Kernel(mean(width), mean(height))};
}

LinearFilter Sharpen(const Arguments& arguments, SampleType source) {
  const double amount = arguments.Number("amount");
  return {.kernel = GaussianKernel(arguments, source), .gain = -amount, .input_gain = 1 + amount};
}

LinearFilter Sobel(const Arguments& arguments, SampleType /*source*/) {
  const std::vector<float> difference{-1, 0, 1};
  const std::vector<float> smoothing{1, 2, 1};
  if (arguments.Choice("axis", {"x", "y"}) == "x") return {Kernel(difference, smoothing)};
  return {Kernel(smoothing, difference)};
}

Taps GivenTaps(const Arguments& arguments) {
  if (const auto& attached = arguments.attached_taps()) {
    if (arguments.Has("taps")) throw Error(Reason::kBadStep, "give taps= or file=, not both");
    CheckTaps(*attached);
    return *attached;
  }
  if (arguments.Has("taps")) return ParseInlineTaps(arguments.Text("taps"));
  throw Error(Reason::kBadStep, arguments.Has("file")
                                    ? "the server opens no files; read it and attach the taps"
                                    : "it needs taps= or file=");
}

LinearFilter Custom(const Arguments& arguments, SampleType /*source*/) {
  LinearFilter filter{Kernel(GivenTaps(arguments))};
  Kernel& kernel = filter.kernel;
  const auto anchor = [&](std::string_view key, int size) {
    return arguments.Has(key) ? arguments.Integer(key, 0, size - 1) : size / 2;
  };
  kernel.SetAnchor(anchor("anchor_x", kernel.width()), anchor("anchor_y", kernel.height()));
  if (arguments.Flag("flip")) kernel.Flip();
  if (arguments.Flag("normalize")) {
    // What is left of a sum such as 0.1 + 0.2 - 0.3 is the rounding of its taps.
    if (std::abs(kernel.Sum()) <= 1e-7 * kernel.AbsoluteSum()) {
      throw Error(Reason::kBadStep, "the taps sum to zero, so normalize=1 cannot divide by it");
    }
    kernel.Normalize();
  }
  return filter;
}

struct Entry {
  FilterInfo info;
  LinearFilter (*build)(const Arguments& arguments, SampleType source);
};

const std::vector<Entry>& Entries() {
  static const ParameterInfo sigma{"sigma", "1", "standard deviation of the blur, in pixels"};
  static const ParameterInfo gaussian_size{
      "size", "", "taps, odd: N or WxH; by default 6 sigma + 1 for u8 images, else 8 sigma + 1"};
  static const std::vector<Entry> entries{
      {{"identity", "leaves the pixels as they are, to convert or scale them", {}}, Identity},
      {{"gaussian", "Gaussian blur", {sigma, gaussian_size}}, Gaussian},
      {{"box", "the mean of a rectangle", {{"size", "3", "its size in pixels: N or WxH"}}}, Box},
      {{"sharpen",
        "unsharp mask: in + amount * (in - gaussian)",
        {sigma, {"amount", "1", "strength"}, gaussian_size}},
       Sharpen},
      {{"sobel",
        "3x3 Sobel derivative; signed, so keep it with --type i16 or f32, or offset=128",
        {{"axis", "x", "x (to the right) or y (down)"}}},
       Sobel},
      {{"kernel",
        "correlation with your own taps, used as written",
        {{"taps", "", "rows split by semicolons, such as 1 2 1;2 4 2;1 2 1"},
         {"file", "", "a text file with a row of taps on each line"},
         {"normalize", "0", "1 divides by the sum of the taps"},
         {"flip", "0", "1 turns taps and anchor: true convolution"},
         {"anchor_x", "", "the column that lies on the output pixel; by default width / 2"},
         {"anchor_y", "", "the row that lies on the output pixel; by default height / 2"}}},
       Custom},
  };
  return entries;
}

std::vector<ParameterInfo> CommonParameters() {
  return {{"border", "", Join(Names<Border>()) + "; by default that of --border"},
          {"scale", "1", "multiplies the result"},
          {"offset", "0", "is added after scale"}};
}

const Entry& Find(const std::string& name) {
  std::vector<std::string> names;
  for (const Entry& entry : Entries()) {
    if (entry.info.name == name) return entry;
    names.push_back(entry.info.name);
  }
  throw Error(Reason::kBadStep, UnknownName("filter", name, names));
}

LinearFilter Build(const Step& step, SampleType source) {
  StepText text = SplitStep(step.text);
  const Entry& entry = Find(text.name);
  std::vector<ParameterInfo> parameters = entry.info.parameters;
  std::ranges::copy(CommonParameters(), std::back_inserter(parameters));
  const Arguments arguments(std::move(text), parameters, step.taps);
  if (step.taps && std::ranges::count(parameters, "file", &ParameterInfo::name) == 0) {
    throw Error(Reason::kBadStep, "it takes no attached taps");
  }

  LinearFilter filter = entry.build(arguments, source);
  const double scale = arguments.Number("scale");
  filter.gain *= scale;
  filter.input_gain *= scale;
  filter.offset = arguments.Number("offset");
  // With room for the change of range from u8 to u16.
  if (std::max({std::abs(filter.gain), std::abs(filter.input_gain), std::abs(filter.offset)}) >
      1e36) {
    throw Error(Reason::kBadStep, "its amount, scale or offset is too large for float arithmetic");
  }
  if (arguments.Has("border")) filter.border = Parse<Border>(arguments.Text("border"));
  return filter;
}

}  // namespace

CatalogueInfo DescribeCatalogue() {
  CatalogueInfo catalogue{.common_parameters = CommonParameters()};
  for (const Entry& entry : Entries()) catalogue.filters.push_back(entry.info);
  return catalogue;
}

LinearFilter BuildFilter(const Step& step, SampleType source) {
  try {
    return Build(step, source);
  } catch (const Error& error) {
    throw Error(Reason::kBadStep, std::format("step {}: {}", Quoted(step.text), error.what()));
  }
}

}  // namespace sluice
