#include "common/filters/catalogue.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "common/base/fields.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "common/filters/filters.h"
#include "sluice/status.h"

namespace sluice {
namespace {

const std::vector<FilterEntry>& Entries() {
  static const std::vector<FilterEntry> entries = [] {
    std::vector<FilterEntry> all;
    for (const auto group : {LinearFilters, NonlinearFilters, DenoisingFilters, GeometryFilters,
                             ColourFilters, WholeImageFilters}) {
      std::ranges::move(group(), std::back_inserter(all));
    }
    return all;
  }();
  return entries;
}

std::vector<ParameterInfo> CommonParameters() {
  return {{"border", "", Join(Names<Border>()) + "; by default the chain's"},
          {"missing", "",
           "for NaN and no-data: spread, ignore or fill; ignore where there is a no-data value, "
           "else spread"},
          {"channel", "", "filters this channel alone, of a pixel or a hyperstack, counted from 0"},
          {"planes", "0", "1 filters each plane of a volume alone"},
          {"subtract", "0", "1 takes the result from the input, as to remove a background"},
          {"abs", "0", "1 then takes the absolute value"},
          {"scale", "1", "then multiplies the result"},
          {"offset", "0", "is added last"}};
}

const FilterEntry& Find(const std::string& name) {
  std::vector<std::string> names;
  for (const FilterEntry& entry : Entries()) {
    if (entry.info.name == name || (!name.empty() && entry.other_name == name)) return entry;
    names.push_back(entry.info.name);
  }
  throw Error(Reason::kBadStep, UnknownName("filter", name, names));
}

StepSettings SettingsOf(const Arguments& arguments, const Options& options, double range) {
  const Border border =
      arguments.Has("border") ? Parse<Border>(arguments.Text("border")) : options.border;
  StepSettings settings{
      .sampling = {border, border == Border::kConstant ? options.border_value : 0},
      .subtract = arguments.Flag("subtract"),
      .absolute = arguments.Flag("abs"),
      .scale = arguments.Number("scale"),
      .offset = arguments.Number("offset"),
      .range = range};
  // With room for the change of range from u8 to u16.
  if (std::max(std::abs(settings.scale), std::abs(settings.offset)) > 1e36) {
    throw Error(Reason::kBadStep, "its scale or offset is too large for float arithmetic");
  }
  if (arguments.Has("missing")) {
    const std::string missing = arguments.Choice("missing", {"spread", "ignore", "fill"});
    settings.missing = missing == "fill" ? Missing::kFill : Missing::kIgnore;
    if (missing == "spread") settings.missing = Missing::kSpread;
  }
  return settings;
}

// `settings.range` is the gain that has waited for this step, or 1.
void BuildForAll(PlanBuilder& plan, const FilterEntry& entry, const Arguments& arguments,
                 StepSettings settings) {
  if (entry.sets_range) settings.range = 1;
  StepBuilder builder(plan, settings);
  builder.Conclude(entry.build(arguments, builder));
  if (settings.range != 1) plan.ranges().ApplyGain();
}

// The channel is that of a hyperstack, where the image is a page of one.
void BuildForChannel(PlanBuilder& plan, const FilterEntry& entry, const Arguments& arguments,
                     const StepSettings& settings) {
  if (!entry.keeps_shape)
    throw Error(Reason::kBadStep,
                "it changes the size or the channels, so it cannot take channel=");
  const int channel = arguments.Integer("channel", 0, kMostChannels - 1);
  plan.demands().stack_channels.insert(channel);
  const ImageKind& kind = plan.plan().kind;
  const bool by_page = kind.stack_channels > 1;
  const int count =
      by_page ? kind.stack_channels : plan.plan().ChannelsOf(plan.plan().result()).count;
  StepBuilder others(plan, {.range = settings.range});
  if (channel >= count) {
    others.RefuseImage(std::format("channels are counted from 0, and this image has {}", count));
  }
  if (by_page && channel != kind.stack_channel) {
    others.Conclude(others.InputToMove());
    if (settings.range != 1) plan.ranges().ApplyGain();
    return;
  }
  if (by_page || count == 1 || channel >= count)
    return BuildForAll(plan, entry, arguments, settings);
  const Value whole = others.PlainInput();
  Ranges all = std::exchange(plan.ranges(), plan.ranges().Of(channel, others.alpha()));
  plan.Add(Pick{{channel}}, whole);
  BuildForAll(plan, entry, arguments, settings);
  plan.Add(Splice{channel, static_cast<float>(settings.range)}, whole, plan.plan().result());
  if (settings.range != 1) all.ApplyGain();
  all.Splice(plan.ranges(), channel, others.filtered_channels());
  plan.ranges() = std::move(all);
}

void Build(PlanBuilder& plan, const Step& step, const Options& options, bool last) {
  StepText text = SplitStep(step.text);
  const FilterEntry& entry = Find(text.name);
  std::vector<ParameterInfo> parameters = entry.info.parameters;
  std::ranges::copy(CommonParameters(), std::back_inserter(parameters));
  Arguments arguments(std::move(text), parameters, step.taps ? &*step.taps : nullptr,
                      step.references);
  if (step.taps && std::ranges::count(parameters, "file", &ParameterInfo::name) == 0) {
    throw Error(Reason::kBadStep, "it takes no attached taps");
  }
  for (const Reference& reference : step.references) {
    if (entry.info.name != "calibrate" || (reference.key != "dark" && reference.key != "flat")) {
      throw Error(Reason::kBadStep, std::format("it takes no reference {}", Quoted(reference.key)));
    }
  }
  const StepSettings settings =
      SettingsOf(arguments, options, last || entry.sets_range ? plan.ranges().waiting_gain() : 1);
  ColourNeed need = entry.need(arguments);
  if (settings.Computes() && need != ColourNeed::kStored && need != ColourNeed::kOriginal)
    need = ColourNeed::kWorking;
  // The steps after a projection work on an image.
  plan.BeginStep(arguments.Flag("planes") || plan.plan().Projects());
  arguments.SetInDepth(plan.in_depth());
  if (plan.in_depth() && !entry.has_depth) {
    throw Error(Reason::kBadStep,
                "it has no meaning in depth; add planes=1 to run it on each plane of the volume");
  }
  plan.PrepareColours(need);
  if (arguments.Has("channel")) return BuildForChannel(plan, entry, arguments, settings);
  BuildForAll(plan, entry, arguments, settings);
}

}  // namespace

CatalogueInfo DescribeCatalogue() {
  CatalogueInfo catalogue{.common_parameters = CommonParameters()};
  for (const FilterEntry& entry : Entries()) catalogue.filters.push_back(entry.info);
  return catalogue;
}

void AddStep(PlanBuilder& plan, const Step& step, const Options& options, bool last) {
  try {
    Build(plan, step, options, last);
  } catch (const Error& error) {
    const std::string cause = std::format("step {}: {}", Quoted(step.text), error.what());
    const auto& suggestions = error.status().suggestions;
    if (options.volume && std::ranges::count(suggestions, fields::kVolume, &Suggestion::field) > 0)
      throw Error(Reason::kBadStep, cause + ", and project has made an image", fields::kSteps);
    throw Error(Reason::kBadStep, cause, fields::kSteps, suggestions);
  }
}

}  // namespace sluice
