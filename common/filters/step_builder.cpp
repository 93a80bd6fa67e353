#include "common/filters/step_builder.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "common/base/fields.h"
#include "common/base/names.h"
#include "sluice/status.h"

namespace sluice {
namespace {

constexpr std::size_t kMaxPasses = 8192;

std::pair<float, float> RangeOf(SampleType type) {
  if (type == SampleType::kI16) return {-32768, 32767};
  return {0, type == SampleType::kU8 ? 255 : 65535};
}

bool Holds(SampleType type, float value) {
  const auto [least, most] = RangeOf(type);
  return type == SampleType::kF32 ||
         (value == std::round(value) && value >= least && value <= most);
}

int AlphaChannel(const ImageKind& kind) { return kind.alpha ? kind.channels - 1 : kNoChannel; }

// The no-data value, where it can occur and is not NaN already.
std::optional<float> MarkedValue(const ImageKind& kind) {
  const bool marked = kind.nodata && !IsNaN(*kind.nodata) && Holds(kind.type, *kind.nodata);
  return marked ? kind.nodata : std::nullopt;
}

Value Latest(const Plan& plan) { return static_cast<Value>(plan.passes.size()) - 1; }

Value Append(Plan& plan, Operation operation, Value source, Value second) {
  if (plan.passes.size() == kMaxPasses) {
    throw Error(Reason::kBadStep,
                std::format("a chain may go over the image {} times", kMaxPasses));
  }
  const bool selects =
      std::holds_alternative<Median>(operation) || std::holds_alternative<Extremum>(operation);
  plan.passes.push_back({.step = std::max(0, plan.steps - 1),
                         .output_type = selects ? plan.TypeOf(source) : SampleType::kF32,
                         .operation = std::move(operation),
                         .source = source,
                         .second = second});
  for (const Value read : {source, second, Latest(plan)}) {
    if (read != kInput) plan.passes[read].last_reader = Latest(plan);
  }
  return Latest(plan);
}

template <class Wanted>
bool EndsWith(const Plan& plan) {
  return std::holds_alternative<Wanted>(plan.passes.back().operation);
}

void StoreMissing(Plan& plan) {
  const ImageKind& kind = plan.kind;
  const float value = kind.OutputNodata().value_or(0);
  const bool can_occur = MarkedValue(kind) || (kind.nodata && kind.type == SampleType::kF32);
  if (can_occur && kind.names_nodata && !Holds(kind.output_type, value)) {
    throw Error(
        Reason::kBadOption,
        std::format("{} samples cannot hold the no-data value {}", Name(kind.output_type), value),
        fields::kOutputType, {{fields::kOutputType}});
  }
  if (!MarkedValue(kind)) return;
  const auto [least, most] = RangeOf(kind.output_type);
  const Pointwise store{
      .kind = kind.names_nodata ? Pointwise::Kind::kStoreMissing : Pointwise::Kind::kFillMissing,
      .p = value,
      .q = kind.output_type == SampleType::kF32 ? 0 : 0.5F,
      .least = least,
      .most = most,
      .kept_channel = AlphaChannel(kind)};
  // A NaN of the input's own stays one, where there is a sample to compare with.
  const Value result = Latest(plan);
  Append(
      plan, store, result,
      plan.resizes() ? Append(plan, Pointwise{.p = 0, .offset = value}, result, result) : kInput);
}

// The taps sum to one, with or without the scale, as nearly as 0.111 does nine times.
bool IsBlur(const Kernel& kernel, double gain) {
  const auto is_one = [](double sum) { return std::abs(sum - 1) < 2e-3; };
  return kernel.Averages() && (is_one(kernel.Sum()) || is_one(kernel.Sum() * gain));
}

}  // namespace

StepBuilder::StepBuilder(Plan& plan, const StepSettings& settings)
    : plan_(plan), settings_(settings), input_(Latest(plan)) {
  ++plan_.steps;
  const Missing unsaid = plan.kind.nodata ? Missing::kIgnore : Missing::kSpread;
  skips_missing_ = settings.missing.value_or(unsaid) != Missing::kSpread &&
                   (source() == SampleType::kF32 || MarkedValue(plan.kind));
}

void StepBuilder::IgnoreMissingByDefault() {
  skips_missing_ |= !settings_.missing && source() == SampleType::kF32;
}

Value StepBuilder::Add(Operation operation, Value source, std::optional<Value> second) {
  return Append(plan_, std::move(operation), source, second.value_or(source));
}

// A measured PSF has some negative taps, and still averages.
bool StepBuilder::Renormalizes(const Kernel& kernel) const {
  if (!skips_missing_ || kernel.tap_count() == 1) return false;
  const bool averages = kernel.Sum() > 0.5 * kernel.AbsoluteSum();
  if (averages || !settings_.missing) return averages;
  throw Error(Reason::kBadStep, "it does not average, so it cannot leave missing samples out");
}

Value StepBuilder::Correlate(Kernel kernel) {
  const auto taps = std::make_shared<const Kernel>(std::move(kernel));
  if (!Renormalizes(*taps)) return Add(Correlation{taps, sampling()}, input_);
  const Sampling present{sampling().border, sampling().border == Border::kConstant ? 1.0F : 0};
  const Value sums = Add(Correlation{.kernel = taps, .sampling = sampling(), .direct = true},
                         Add(Pointwise{Pointwise::Kind::kFillMissing, 0}, input_));
  const Value weights = Add(Correlation{.kernel = taps, .sampling = present, .direct = true},
                            Add(Pointwise{Pointwise::Kind::kPresence}, input_));
  return KeepMissing(Add(Pointwise{Pointwise::Kind::kRenormalize, static_cast<float>(taps->Sum())},
                         sums, weights));
}

Value StepBuilder::InputWithBorder() {
  return Holds(plan_.TypeOf(input_), sampling().border_value) ? input_ : Add(Pointwise{}, input_);
}

Value StepBuilder::KeepMissing(Value value) {
  if (!skips_missing_ || settings_.missing == Missing::kFill) return value;
  return Add(Pointwise{Pointwise::Kind::kKeepMissing}, value, input_);
}

Value StepBuilder::Resize(const Sizing& sizing, Interpolation interpolation) {
  if (settings_.subtract)
    throw Error(Reason::kBadStep, "it changes the size, so it cannot subtract");
  Sizing stored = sizing;
  if (plan_.kind.turned) std::swap(stored.width, stored.height);
  // Down first: that pass reads whole rows, and leaves fewer for the other.
  const auto resample = [&](Value value, bool premultiply) {
    const Value shorter = Add(Resample{stored, interpolation, true, premultiply}, value, input_);
    return Add(Resample{stored, interpolation, false}, shorter, input_);
  };
  Value result = kInput;
  if (skips_missing_) {
    const Value sums = resample(Add(Pointwise{Pointwise::Kind::kFillMissing, 0}, input_), false);
    const Value weights = resample(Add(Pointwise{Pointwise::Kind::kPresence}, input_), false);
    // Lanczos has negative weights, so a small sum of them says little.
    const float least = settings_.missing == Missing::kFill ? 0.05F : 0.499F;
    result = Add(Pointwise{Pointwise::Kind::kRenormalize, 1, least}, sums, weights);
  } else {
    result = resample(input_, plan_.kind.alpha);
    if (plan_.kind.alpha) result = Add(AlphaResolve{.divide = true}, result);
  }
  alpha_from_ = result;
  return result;
}

void StepBuilder::Conclude(Filtered filtered) {
  auto* linear = std::get_if<LinearFilter>(&filtered);
  double gain = linear != nullptr ? linear->gain : 1;
  double input_gain = linear != nullptr ? linear->input_gain : 0;
  if (settings_.subtract) {
    gain = -gain;
    input_gain = 1 - input_gain;
  }
  if (linear != nullptr) return ConcludeLinear(std::move(linear->kernel), gain, input_gain);
  ConcludeValue(std::get<Value>(filtered), gain, input_gain);
}

void StepBuilder::ConcludeLinear(Kernel kernel, double gain, double input_gain) {
  const double scale = settings_.scale * settings_.range;
  if (std::max(std::abs(gain * scale), std::abs(input_gain * scale)) > 1e38) {
    throw Error(Reason::kBadStep, "its amount and scale are too large for float arithmetic");
  }
  const bool blurs_alpha =
      plan_.kind.alpha && input_gain == 0 && IsBlur(kernel, gain * settings_.scale);
  if (Renormalizes(kernel) || (settings_.absolute && !blurs_alpha)) {
    const Value sums = Correlate(std::move(kernel));
    if (blurs_alpha) alpha_from_ = sums;
    return ConcludeValue(sums, gain, input_gain);
  }

  const double sum = kernel.Sum();
  const auto offset = static_cast<float>(settings_.offset * settings_.range);
  const auto range = static_cast<float>(settings_.range);
  Correlation correlation{std::make_shared<const Kernel>(std::move(kernel)), sampling()};
  if (!blurs_alpha) {
    correlation.finish = {static_cast<float>(gain * scale), static_cast<float>(input_gain * scale),
                          offset, AlphaChannel(plan_.kind), range};
    Add(std::move(correlation), input_);
    return;
  }
  correlation.sampling.premultiply = true;
  correlation.finish.gain = static_cast<float>(1 / sum);
  const Value weighted = Add(std::move(correlation), input_);
  if (!settings_.absolute) {
    Add(AlphaResolve{true, static_cast<float>(gain * sum * scale), offset, range}, weighted);
    return;
  }
  alpha_from_ = Add(AlphaResolve{.divide = true}, weighted);
  ConcludeValue(*alpha_from_, gain * sum, 0);
}

void StepBuilder::ConcludeValue(Value value, double gain, double input_gain) {
  Pointwise last{.p = static_cast<float>(gain),
                 .q = static_cast<float>(input_gain),
                 .absolute = settings_.absolute,
                 .gain = static_cast<float>(settings_.scale * settings_.range),
                 .offset = static_cast<float>(settings_.offset * settings_.range)};
  const bool restores_alpha = plan_.kind.alpha && !alpha_from_;
  if (last == Pointwise{} && !restores_alpha && settings_.range == 1) return;
  last.kept_channel = AlphaChannel(plan_.kind);
  last.keeps_a = !restores_alpha;
  last.kept_gain = static_cast<float>(settings_.range);
  Add(last, value, last.q != 0 || restores_alpha ? input_ : value);
}

void BeginPlan(Plan& plan) {
  if (const std::optional<float> value = MarkedValue(plan.kind)) {
    Append(plan,
           Pointwise{.kind = Pointwise::Kind::kMarkMissing,
                     .p = *value,
                     .kept_channel = AlphaChannel(plan.kind)},
           kInput, kInput);
  }
}

void EndPlan(Plan& plan) {
  const SampleType type = plan.kind.output_type;
  const auto follow = [&](Operation operation) {
    Append(plan, std::move(operation), Latest(plan), Latest(plan));
  };
  // Steps after a blur may have put colour back where alpha ends as zero.
  const bool blurred_alpha = std::ranges::any_of(plan.passes, [](const Pass& pass) {
    return std::holds_alternative<AlphaResolve>(pass.operation);
  });
  if (blurred_alpha && !EndsWith<AlphaResolve>(plan)) follow(AlphaResolve{});

  StoreMissing(plan);
  if ((EndsWith<Median>(plan) || EndsWith<Extremum>(plan)) && plan.TypeOf(Latest(plan)) != type) {
    follow(Pointwise{});
  }
  plan.passes.back().output_type = type;
}

}  // namespace sluice
