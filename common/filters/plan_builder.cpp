#include "common/filters/plan_builder.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "common/base/fields.h"
#include "common/base/names.h"
#include "common/base/samples.h"
#include "common/formats/typed_samples.h"
#include "sluice/status.h"

namespace sluice {
namespace {

constexpr std::size_t kMaxPasses = 8192;

bool ResolvesAlpha(const Pass& pass) {
  return std::holds_alternative<AlphaResolve>(pass.operation);
}

// A 32-bit integer comes from a float, and so must lie further off than its neighbour does.
point::StoreMissing StoringAs(SampleType type, float nodata) {
  if (type == SampleType::kF16) {
    return {nodata, false, -kLargestHalf, kLargestHalf,
            std::max(0x1p-24F, std::abs(nodata) * 0x1p-10F)};
  }
  if (IsFloat(type)) return {nodata};
  const auto [least, most] = RangeOf(type);
  return {nodata, true, least, most, std::max(1.0F, std::abs(nodata) * 0x1p-20F)};
}

Convert ConversionTo(const ImageKind& kind, std::optional<double> exact_nodata) {
  if (!exact_nodata || !IsWide(kind.output_type) || ToFloat(*exact_nodata) != kind.OutputNodata() ||
      NearestSample(kind.output_type, *exact_nodata) != *exact_nodata) {
    return {};
  }
  return {ToFloat(*exact_nodata), *exact_nodata};
}

}  // namespace

PlanBuilder::PlanBuilder(const ImageKind& kind, std::string implementation, KernelCache& kernels,
                         PlanSettings settings)
    : plan_{.kind = kind, .implementation = std::move(implementation), .volume = settings.volume},
      kernels_(&kernels),
      settings_(std::move(settings)),
      demands_{.ink = settings_.target_colours != 0},
      orientation_(kind.orientation),
      ranges_(kind) {}

void PlanBuilder::Warn(std::string warning) {
  if (std::ranges::count(plan_.warnings, warning) == 0)
    plan_.warnings.push_back(std::move(warning));
}

bool PlanBuilder::has_nodata() const {
  const ImageKind& kind = plan_.kind;
  return kind.nodata && !IsNaN(*kind.nodata) && Holds(kind.type, *kind.nodata);
}

int PlanBuilder::AlphaChannel(Value value) const {
  const Channels channels = plan_.ChannelsOf(value);
  return plan_.kind.alpha && channels.layout.alpha ? channels.count - 1 : kNoChannel;
}

bool PlanBuilder::HasMask(Value value) const {
  return AlphaChannel(value) != kNoChannel && plan_.ChannelsOf(value).layout.mask;
}

Value PlanBuilder::Add(Operation operation, Value input, std::optional<Value> second_input) {
  if (plan_.passes.size() == kMaxPasses) {
    throw Error(Reason::kBadStep, std::format("a chain may go over the image {} times", kMaxPasses),
                fields::kSteps);
  }
  if (const auto* remap = std::get_if<Remap>(&operation)) {
    const auto* turning = std::get_if<Turning>(&remap->how);
    if (turning != nullptr && turning->upright) orientation_ = 1;
  }
  const Aspect aspect = AspectOf(operation);
  return plan_.Append(std::move(operation), input, second_input.value_or(input), aspect);
}

Value PlanBuilder::AddAlongDepth(Operation operation, Value input) {
  const Value added = Add(std::move(operation), input);
  plan_.passes.back().aspect = Aspect::kDepth;
  return added;
}

void PlanBuilder::MarkIteration(Value before, int left) {
  for (Value pass = before + 1; pass <= plan_.result(); ++pass)
    plan_.passes[pass].iterations_left = left;
}

// What needs no neighbours runs on all slices as one image, which asks nothing of their alignment.
Aspect PlanBuilder::AspectOf(const Operation& operation) const {
  if (!settings_.volume) return Aspect::kSlices;
  if (std::visit([]<class Kind>(const Kind& /*kind*/) { return ReadsVolumes<Kind>; }, operation))
    return Aspect::kVolume;
  if (IsMeasure(operation) || TraitsOf(operation).second_input == Traits::SecondInput::kTable)
    return in_depth_ ? Aspect::kRows : Aspect::kSlices;
  return WindowOf(operation) == Rect{0, 0, 1, 1} ? Aspect::kRows : Aspect::kSlices;
}

Value PlanBuilder::WithMissingMarked() {
  if (!IsComputable(plan_.TypeOf(plan_.result()))) Add(Convert{}, plan_.result());
  const Value latest = plan_.result();
  if (unmarked_ || !has_nodata()) return latest;
  unmarked_ = latest;
  return Add(Pointwise{.function = point::MarkMissing{plan_.kind.nodata.value_or(0)},
                       .epilogue = {.kept_channel = AlphaChannel(latest)}},
             latest);
}

void PlanBuilder::SetReachOfBleed(Value bled) {
  for (const Axis axis : {Axis::kX, Axis::kY}) {
    std::vector<int> reaches(plan_.passes.size() - bled);  // Of each value from `bled` on.
    const auto reach_of = [&](Value value) { return value > bled ? reaches[value - bled] : 0; };
    for (Value value = bled + 1; value <= plan_.result(); ++value) {
      const Pass& pass = plan_.passes[value];
      const Interval window = pass.Window().value_or(Rect{}).Along(axis);
      reaches[value - bled] = std::max(reach_of(pass.input), reach_of(pass.second_input)) +
                              std::max({0, -window.first, window.end() - 1});
    }
    std::get<Bleed>(plan_.passes[axis == Axis::kX ? bled - 1 : bled].operation).reach =
        std::min(reaches.back(), kMaxKernelSide / 2);
  }
}

bool PlanBuilder::LinesUpWithResult(Value value) const {
  return std::all_of(plan_.passes.begin() + (value + 1), plan_.passes.end(), [&](const Pass& pass) {
    return pass.Window() && pass.output_channels == plan_.ChannelsOf(value);
  });
}

void PlanBuilder::StoreMissing() {
  const ImageKind& kind = plan_.kind;
  const float nodata = kind.OutputNodata().value_or(0);
  const bool can_occur = has_nodata() || (kind.nodata && IsFloat(kind.type));
  if (can_occur && kind.names_nodata && !Holds(kind.output_type, nodata)) {
    throw Error(
        Reason::kBadOption,
        std::format("{} samples cannot hold the no-data value {}", Name(kind.output_type), nodata),
        fields::kOutputType, {{fields::kOutputType}});
  }
  const bool holds_all = kind.output_type == SampleType::kF64;
  if (kind.output_type != kind.type && has_nodata() && !holds_all) WithMissingMarked();
  if (!unmarked_) return;

  const Value original = *unmarked_;
  const Value result = plan_.result();
  const Epilogue keep_alpha{.kept_channel = AlphaChannel(result)};
  if (!kind.names_nodata) {
    Add(Pointwise{.function = point::FillMissing{nodata}, .epilogue = keep_alpha}, result);
    return;
  }
  const point::StoreMissing store = StoringAs(kind.output_type, nodata);
  // A NaN of the input's own stays one, where there is a sample to compare with.
  const Pointwise all_nodata{.function = point::WeightedSum{0, 0}, .epilogue = {.offset = nodata}};
  Add(Pointwise{.function = store, .epilogue = keep_alpha}, result,
      LinesUpWithResult(original) ? original : Add(all_nodata, result));
}

Plan PlanBuilder::Finish() && {
  const SampleType type = plan_.kind.output_type;
  FinishColours();
  if (HasMask(plan_.result()) && type != plan_.kind.type) {
    const Value result = WithMissingMarked();
    Add(AlphaResolve{.opaque = MaskValue(type)},
        plan_.TypeOf(result) == SampleType::kF32 ? result : Add(Pointwise{}, result));
  }
  const bool has_alpha = AlphaChannel(plan_.result()) != kNoChannel;
  const bool resolves = std::ranges::any_of(plan_.passes, ResolvesAlpha);
  const bool bleeds = std::ranges::any_of(
      plan_.passes, [](const Pass& pass) { return std::holds_alternative<Bleed>(pass.operation); });
  if (has_alpha && unmarked_ && (resolves || bleeds)) {
    // GDAL heeds a no-data value rather than alpha, so the transparent pixels must have it.
    Add(AlphaResolve{.hides_as_missing = true}, plan_.result());
  } else if (has_alpha && resolves && !ResolvesAlpha(plan_.passes.back())) {
    // Steps after a blur may have put colour back where alpha ends as zero.
    Add(AlphaResolve{}, plan_.result());
  }
  StoreMissing();
  if (plan_.passes.empty() && type == plan_.kind.type) Add(Remap{}, kInput);
  if (const SampleType written = plan_.TypeOf(plan_.result()); written != type) {
    if (!IsComputable(written) || !IsComputable(type)) {
      Add(ConversionTo(plan_.kind, unmarked_ ? settings_.exact_nodata : std::nullopt),
          plan_.result());
    } else if (plan_.passes.empty() ||
               plan_.passes.back().traits().writes == Traits::Writes::kInputType) {
      Add(Pointwise{}, plan_.result());
    }
  }
  plan_.passes.back().output_type = type;
  if (ranges_.has_set_opaque()) plan_.opaque = ranges_.opaque();
  return std::move(plan_);
}

}  // namespace sluice
