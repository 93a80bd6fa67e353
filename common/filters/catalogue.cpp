#include "common/filters/catalogue.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "common/base/fields.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "common/filters/filters.h"
#include "sluice/status.h"

namespace sluice {
namespace {

const std::vector<FilterEntry>& Entries() {
  static const std::vector<FilterEntry> entries = [] {
    std::vector<FilterEntry> all = LinearFilters();
    std::ranges::move(NonlinearFilters(), std::back_inserter(all));
    all.push_back(OperationFilter<Crop>());
    all.push_back(OperationFilter<Grey>("gray"));
    return all;
  }();
  return entries;
}

std::vector<ParameterInfo> CommonParameters() {
  return {{"border", "", Join(Names<Border>()) + "; by default the chain's"},
          {"missing", "",
           "for NaN and no-data: spread, ignore or fill; ignore where there is a no-data value, "
           "else spread"},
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

void Build(PlanBuilder& plan, const Step& step, const Options& options, double range) {
  StepText text = SplitStep(step.text);
  const FilterEntry& entry = Find(text.name);
  std::vector<ParameterInfo> parameters = entry.info.parameters;
  std::ranges::copy(CommonParameters(), std::back_inserter(parameters));
  const Arguments arguments(std::move(text), parameters, step.taps ? &*step.taps : nullptr);
  if (step.taps && std::ranges::count(parameters, "file", &ParameterInfo::name) == 0) {
    throw Error(Reason::kBadStep, "it takes no attached taps");
  }
  StepBuilder builder(plan, SettingsOf(arguments, options, range));
  builder.Conclude(entry.build(arguments, builder));
}

}  // namespace

CatalogueInfo DescribeCatalogue() {
  CatalogueInfo catalogue{.common_parameters = CommonParameters()};
  for (const FilterEntry& entry : Entries()) catalogue.filters.push_back(entry.info);
  return catalogue;
}

void AddStep(PlanBuilder& plan, const Step& step, const Options& options, double range) {
  try {
    Build(plan, step, options, range);
  } catch (const Error& error) {
    throw Error(Reason::kBadStep, std::format("step {}: {}", Quoted(step.text), error.what()),
                fields::kSteps);
  }
}

}  // namespace sluice
