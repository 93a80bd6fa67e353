#include <algorithm>
#include <format>

#include "common/base/samples.h"
#include "common/filters/filters.h"
#include "common/filters/habits.h"
#include "sluice/status.h"

namespace sluice {
namespace {

bool IsRgb(const StepImage& image) {
  return image.channels.layout.ColoursAmong(image.channels.count) == 3;
}

// What defaults are a share of.
double SpanOfValues(const StepImage& image) {
  return image.source_type == SampleType::kI16 && image.range() == 1 ? 65535 : image.range();
}

Filtered Guided(const Arguments& arguments, StepBuilder& step) {
  if (step.sampling().border == Border::kConstant) {
    throw Error(Reason::kBadStep,
                "it has no constant border; give it another, such as border=reflect");
  }
  const StepImage& image = step.image();
  const double span = SpanOfValues(image);
  const double eps =
      arguments.Has("eps") ? arguments.Between("eps", 1e-20, 1e30) : 0.01 * span * span;
  if (eps < 1 && span > 1) {
    step.plan().Warn(
        std::format("{}guided: its eps of {} is in the samples' units squared, and so does "
                    "nothing; for samples from 0 to 1 it means eps={:.5g} here",
                    kHabitWarningStart, eps, eps * span * span));
  }
  const int side = 2 * arguments.Integer("radius", 1, kMaxKernelSide / 2) + 1;
  const auto box = step.CachedKernel("box", [&] {
    const std::vector taps(side, 1.0F / static_cast<float>(side));
    return Kernel(taps, taps);
  });
  Guide guide{.guided = IsRgb(image) ? 3 : step.filtered_channels(),
              .joint = IsRgb(image),
              .eps = static_cast<float>(eps),
              .centre = IsUnsigned(image.source_type) ? image.range() / 2 : 0};
  const Value input = step.Input();
  const Value moments = step.Average(box, step.Add(guide, input));
  guide.stage = Guide::Stage::kCoefficients;
  const Value coefficients = step.Average(box, step.Add(guide, moments));
  guide.stage = Guide::Stage::kResult;
  return step.Add(guide, input, coefficients);
}

Filtered NonLocalMeans(const Arguments& arguments, StepBuilder& step) {
  const auto odd = [&](std::string_view key, int most) {
    const int side = arguments.Integer(key, 1, most);
    if (side % 2 == 0) arguments.Refuse(key, "odd");
    return side;
  };
  constexpr int kLargestSearch = 101;
  const double h =
      arguments.Has("h") ? arguments.Positive("h") : SpanOfValues(step.image()) * 10 / 255;
  return step.Add(NlMeans{odd("patch", NlMeans::kLargestPatch), odd("search", kLargestSearch),
                          step.sampling(), static_cast<float>(h), IsRgb(step.image())},
                  step.Input());
}

}  // namespace

std::vector<FilterEntry> DenoisingFilters() {
  return {
      {{"guided",
        "a quick blur that keeps edges, with the image as its own guide",
        {{"radius", "4", "of its square window"},
         {"eps", "",
          "a variance well above this is an edge; by default the square of a tenth of the range"}}},
       Guided},
      {{"nlmeans",
        "non-local means: averages the pixels whose surroundings look alike",
        {{"h", "",
          "its strength, about the noise's standard deviation; by default 10/255 of the range"},
         {"patch", "7", "the side of the surroundings, odd"},
         {"search", "21", "the side of the window that is searched, odd"}}},
       NonLocalMeans},
  };
}

}  // namespace sluice
