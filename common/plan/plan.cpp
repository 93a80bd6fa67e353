#include "common/plan/plan.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <set>
#include <tuple>
#include <utility>

#include "common/plan/sized_plan.h"

namespace sluice {
namespace {

// The float taps of a blur sum to one only nearly.
double WithoutRounding(double value) {
  const double whole = std::round(value);
  return std::abs(value - whole) < 1e-6 * std::max(1.0, std::abs(whole)) ? whole : value;
}

}  // namespace

double ImageKind::RangeGain() const {
  if (type == SampleType::kU8 && output_type == SampleType::kU16) return 257;
  if (type != SampleType::kU16 || output_type != SampleType::kU8) return 1;
  return 255.0 / (maximum != 0 ? maximum : 65535);
}

std::optional<float> ImageKind::OutputNodata() const {
  if (!nodata || RangeGain() == 1) return nodata;
  return static_cast<float>(std::round(*nodata * RangeGain()));
}

bool ImageKind::operator==(const ImageKind& other) const {
  const auto all_but_nodata = [](const ImageKind& kind) {
    return std::tie(kind.type, kind.channels, kind.alpha, kind.output_type, kind.orientation,
                    kind.names_nodata, kind.layout, kind.maximum, kind.premultiplied,
                    kind.stack_channel, kind.stack_channels, kind.transform);
  };
  const bool both_nan = nodata && other.nodata && IsNaN(*nodata) && IsNaN(*other.nodata);
  return all_but_nodata(*this) == all_but_nodata(other) && (nodata == other.nodata || both_nan);
}

Traits TraitsOf(const Operation& operation) {
  return std::visit([]<class Kind>(const Kind& /*kind*/) { return Kind::kTraits; }, operation);
}

std::optional<Rect> WindowOf(const Operation& operation) {
  if (TraitsOf(operation).position == Traits::Position::kMatters) return std::nullopt;
  constexpr int kMiddle = 1 << 27;  // Of a volume whose edges no window reaches.
  constexpr Shape kVast{.width = 2 * kMiddle, .height = 2 * kMiddle, .depth = 2 * kMiddle};
  constexpr Rect kCentre{kMiddle, kMiddle, 1, 1, kMiddle, 1};
  Rect window = std::visit(
      [&](const auto& kind) { return kind.InputRect({kVast, kVast}, kCentre); }, operation);
  if (window == WholeImage(kVast)) return std::nullopt;
  window.x -= kMiddle;
  window.y -= kMiddle;
  window.z -= kMiddle;
  return window;
}

bool IsMeasure(const Operation& operation) {
  return std::visit([]<class Kind>(const Kind& /*kind*/) { return Measures<Kind>; }, operation);
}

Shape SeenAs(Aspect aspect, const Shape& volume) {
  const auto product = [](std::int64_t a, int b) {
    return static_cast<int>(std::min<std::int64_t>(a * b, std::numeric_limits<int>::max()));
  };
  Shape seen = aspect == Aspect::kVolume ? volume : volume.slice();
  if (aspect == Aspect::kRows) seen.height = product(volume.height, volume.depth);
  if (aspect == Aspect::kDepth) {
    seen.width = product(volume.width, volume.height);
    seen.height = volume.depth;
  }
  return seen;
}

std::vector<Value> Pass::PixelInputs() const {
  const Traits::SecondInput use = traits().second_input;
  const bool both = (use == Traits::SecondInput::kPixels || use == Traits::SecondInput::kTable) &&
                    second_input != input;
  return both ? std::vector{input, second_input} : std::vector{input};
}

std::optional<Rect> Pass::Window() const {
  const std::optional<Rect> seen = WindowOf(operation);
  if (!seen || aspect != Aspect::kDepth) return seen;
  return Rect{0, 0, 1, 1, seen->y, seen->height};
}

const Kernel* Pass::kernel() const {
  const auto* correlation = std::get_if<Correlation>(&operation);
  return correlation != nullptr ? correlation->kernel.get() : nullptr;
}

Value Plan::Append(Operation operation, Value input, Value second_input, Aspect aspect) {
  const Channels channels = std::visit(
      [&](const auto& added) { return added.OutputChannels(ChannelsOf(input)); }, operation);
  Pass pass{std::max(0, steps - 1), std::move(operation), input, second_input};
  pass.output_channels = channels;
  pass.aspect = aspect;
  if (pass.traits().writes == Traits::Writes::kInputType) pass.output_type = TypeOf(input);
  pass.last_reader = result() + 1;
  for (const Value read : pass.PixelInputs()) {
    if (read != kInput) passes[read].last_reader = pass.last_reader;
  }
  passes.push_back(std::move(pass));
  return result();
}

Channels Plan::ChannelsOf(Value value) const {
  if (value != kInput) return passes[value].output_channels;
  ChannelLayout layout = kind.layout.value_or(ChannelLayout::Usual(kind.channels));
  layout.alpha |= kind.alpha;
  return {kind.channels, layout};
}

ValueChange Plan::Values() const {
  std::vector<ValueChange> values(1);
  for (const Pass& pass : passes) {
    values.push_back(std::visit(
        [&](const auto& operation) {
          return operation.Values(values[pass.input - kInput], values[pass.second_input - kInput]);
        },
        pass.operation));
  }
  ValueChange& last = values.back();
  last.copied &= TypeOf(result()) == kind.type;
  last.range_gain = kind.RangeGain();
  last.opaque = opaque;
  if (last.levels) {
    last.levels = {WithoutRounding(last.levels->scale), WithoutRounding(last.levels->offset)};
  }
  return last;
}

Shape Plan::OutputShape(const Shape& input) const { return SizedPlan(*this, input).output(); }

std::optional<Rect> Plan::Cropped(const Shape& input) const {
  const auto* crop = std::get_if<Crop>(&passes.front().operation);
  if (crop == nullptr || crop->in_depth || input.depth > 1) return std::nullopt;
  return crop->Source(input);
}

bool Plan::Projects() const {
  return std::ranges::any_of(
      passes, [](const Pass& pass) { return std::holds_alternative<Projection>(pass.operation); });
}

bool Plan::IgnoresPosition() const {
  return std::ranges::all_of(passes, [](const Pass& pass) {
    return pass.traits().position == Traits::Position::kIgnored;
  });
}

bool Plan::FiltersChannelsApart() const {
  return std::ranges::all_of(passes, [](const Pass& pass) {
    return std::visit([]<class Kind>(const Kind& /*kind*/) { return KeepsChannelsApart<Kind>; },
                      pass.operation);
  });
}

bool Plan::BatchesWith(const Plan& other) const {
  const auto alike = [](const Pass& one, const Pass& next) {
    const auto shares_launch = [&]<class Kind>(const Kind& operation) {
      const Kind* others = std::get_if<Kind>(&next.operation);
      return others != nullptr && (DiffersByImage<Kind> || operation == *others);
    };
    return std::tie(one.step, one.input, one.second_input, one.output_type, one.aspect) ==
               std::tie(next.step, next.input, next.second_input, next.output_type, next.aspect) &&
           std::visit(shares_launch, one.operation);
  };
  return this == &other || (kind.type == other.kind.type && kind.channels == other.kind.channels &&
                            implementation == other.implementation &&
                            std::ranges::equal(passes, other.passes, alike));
}

std::vector<const Kernel*> KernelsOf(std::span<const Pass> passes) {
  std::vector<const Kernel*> kernels;
  std::set<const Kernel*> seen{nullptr};
  for (const Pass& pass : passes) {
    if (seen.insert(pass.kernel()).second) kernels.push_back(pass.kernel());
  }
  return kernels;
}

}  // namespace sluice
