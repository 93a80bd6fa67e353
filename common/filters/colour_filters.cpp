#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

#include "common/base/names.h"
#include "common/base/samples.h"
#include "common/base/text.h"
#include "common/filters/filters.h"
#include "sluice/status.h"

namespace sluice {
namespace {

// Unset: alpha is dropped.
std::optional<std::array<float, 3>> BackgroundOf(const Arguments& arguments,
                                                 const PlanBuilder& plan, int colours) {
  const std::string word = Lower(arguments.Text("background"));
  if (word == "none") return std::nullopt;
  std::vector<double> numbers{word == "white" ? plan.ranges().white() : 0};
  if (word != "white" && word != "black") {
    const bool has_letters =
        word.find_first_of("0123456789") == std::string::npos || word.starts_with('#');
    if (!has_letters) numbers = arguments.Numbers("background");
    if (has_letters || (numbers.size() != 1 && numbers.size() != 3)) {
      arguments.Refuse("background", "white, black, none, one number or three");
    }
  }
  std::array<float, 3> background{};
  for (int c = 0; c < 3; ++c) {
    background[c] =
        static_cast<float>(plan.InLatestLight(numbers[c % numbers.size()], c % colours));
  }
  return background;
}

// Without ink or a background, it only copies.
Filtered Rgb(const Arguments& arguments, StepBuilder& step) {
  if (arguments.Flag("subtract"))
    throw Error(Reason::kBadStep, "it changes the channels, so it cannot subtract");
  PlanBuilder& plan = step.plan();
  const int colours = std::min(3, step.image().Colours());
  step.InputToMove();
  plan.ConvertInk();
  const Channels channels = plan.plan().ChannelsOf(plan.plan().result());
  const bool flattens = BackgroundOf(arguments, plan, colours) && channels.layout.alpha;
  if (flattens) {
    plan.PrepareColours(ColourNeed::kWorking);
    const Flatten flatten{colours, plan.ranges().opaque(), plan.plan().kind.premultiplied,
                          BackgroundOf(arguments, plan, colours).value_or(std::array<float, 3>{})};
    return step.Reshape(flatten, plan.WithMissingMarked());
  }
  const Value latest = plan.plan().result();
  if (channels.count == 3 && channels.layout.colours == 3) return latest;
  return step.Reshape(Pick{colours == 1 ? std::vector{0, 0, 0} : std::vector{0, 1, 2}}, latest);
}

Filtered PickChannels(const Arguments& arguments, StepBuilder& step) {
  if (!arguments.Has("pick")) throw Error(Reason::kBadStep, "it needs pick=, such as pick=2 1 0");
  const int count = step.image().channels.count;
  if (count == 1 && step.plan().plan().kind.stack_channels > 1) {
    step.RefuseImage("it picks among a pixel's channels, and those of a hyperstack are pages");
  }
  step.plan().ranges().ForgetChannels();
  Pick pick;
  for (const double number : arguments.Numbers("pick")) {
    if (number < 0 || number >= kMostChannels || number != std::floor(number)) {
      arguments.Refuse("pick", "channels, counted from 0");
    }
    if (number >= count) {
      step.RefuseImage(
          std::format("channels are counted from 0, and this image's pixels have {}", count));
    }
    pick.sources.push_back(std::min(static_cast<int>(number), count - 1));
  }
  return step.Apply(pick);
}

Filtered Normalize(const Arguments& arguments, StepBuilder& step) {
  PlanBuilder& plan = step.plan();
  const auto is_usable = [](double deviation) { return deviation >= 1e-30; };
  if (!std::ranges::all_of(arguments.Numbers("std"), is_usable))
    arguments.Refuse("std", "above zero");
  const std::vector<double> means = step.ForEachChannel(arguments, "mean");
  const std::vector<double> deviations = step.ForEachChannel(arguments, "std");
  Tones tones{std::vector<Tone>(step.image().channels.count)};
  for (std::size_t c = 0; c < means.size(); ++c) {
    tones.of_channel[c] = {Tone::Kind::kLine,
                           static_cast<float>(1 / deviations[c] / step.image().range()),
                           static_cast<float>(-means[c] / deviations[c])};
  }
  if (const Tone& first = tones.of_channel.front();
      std::ranges::count(tones.of_channel, first) == std::ssize(means)) {
    tones.levels = {first.a, first.b};
  }
  const float alpha_gain = step.SetRange(1);
  if (step.alpha() != kNoChannel) tones.of_channel.back() = {Tone::Kind::kLine, alpha_gain};
  if (const SampleType type = plan.plan().kind.output_type;
      !IsFloat(type) && arguments.Number("scale") == 1) {
    plan.Warn(std::format(
        "normalize gives values near 0, which {} rounds; ask for f32, or add a scale", Name(type)));
  }
  plan.demands().floats = true;
  plan.EndLinearLight();
  return step.ApplyToSamples(tones);
}

Filtered Gamma(const Arguments& arguments, StepBuilder& step) {
  if (!arguments.Has("power"))
    throw Error(Reason::kBadStep, "it needs power=; one below 1 brightens");
  return ApplyTone(step, {Tone::Kind::kPower, step.image().range(),
                          static_cast<float>(arguments.Between("power", 0.01, 100))});
}

Filtered Clamp(const Arguments& arguments, StepBuilder& step) {
  if (!arguments.Has("low") && !arguments.Has("high"))
    throw Error(Reason::kBadStep, "it needs low=, high= or both");
  constexpr float kNone = std::numeric_limits<float>::infinity();
  const float low = arguments.Has("low") ? static_cast<float>(arguments.Number("low")) : -kNone;
  const float high = arguments.Has("high") ? static_cast<float>(arguments.Number("high")) : kNone;
  if (low > high) arguments.Refuse("low", "at most high");
  return ApplyTone(step, {Tone::Kind::kClamp, low, high});
}

}  // namespace

Value ApplyTone(StepBuilder& step, const Tone& tone) {
  Tones tones{std::vector(step.filtered_channels(), tone)};
  tones.of_channel.resize(step.image().channels.count);
  return step.ApplyToSamples(tones);
}

std::vector<FilterEntry> ColourFilters() {
  return {
      InDepth(OperationFilter<Grey, ColourNeed::kWorking>("gray")),
      InDepth({{"rgb",
                "three channels from grey, RGB or CMYK, with or without alpha",
                {{"background", "white",
                  "under alpha: white, black, a number or three; none drops alpha"}}},
               Rgb,
               {},
               false,
               Needing<ColourNeed::kConverted>}),
      InDepth({{"channels",
                "keeps some channels, in any order",
                {{"pick", "", "their numbers from 0, such as 2 1 0"}}},
               PickChannels,
               {},
               false,
               Needing<ColourNeed::kStored>}),
      InDepth({{"normalize",
                "(in / range - mean) / std, as f32 unless a type is given",
                {{"mean", "0", "one number, or one for each channel"}, {"std", "1", "likewise"}}},
               Normalize,
               "normalise",
               true,
               Needing<ColourNeed::kStored>,
               true}),
      InDepth({{"gamma",
                "range * (in / range)^power",
                {{"power", "", "below 1 brightens, and above 1 darkens"}}},
               Gamma}),
      InDepth({{"clamp",
                "holds the samples between two limits",
                {{"low", "", "in the input's units"}, {"high", "", "likewise"}}},
               Clamp}),
  };
}

}  // namespace sluice
