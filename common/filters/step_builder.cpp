#include "common/filters/step_builder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sluice/status.h"

namespace sluice {
namespace {

// The taps sum to one, with or without the scale, as nearly as 0.111 does nine times.
bool IsBlur(const Kernel& kernel, double gain) {
  const auto is_one = [](double sum) { return std::abs(sum - 1) < 2e-3; };
  return kernel.Averages() && (is_one(kernel.Sum()) || is_one(kernel.Sum() * gain));
}

}  // namespace

StepBuilder::StepBuilder(PlanBuilder& plan, const StepSettings& settings)
    : builder_(plan), settings_(settings) {
  const ImageKind& kind = plan.plan().kind;
  const Value latest = plan.plan().result();
  image_ = {kind.type, plan.plan().ChannelsOf(latest), kind.orientation};
  has_alpha_ = plan.AlphaChannel(latest) != kNoChannel;
  const Missing unsaid = kind.nodata ? Missing::kIgnore : Missing::kSpread;
  skips_missing_ = settings.missing.value_or(unsaid) != Missing::kSpread &&
                   (kind.type == SampleType::kF32 || plan.has_nodata());
  plan.BeginStep();
}

void StepBuilder::IgnoreMissingByDefault() {
  skips_missing_ |= !settings_.missing && image_.source_type == SampleType::kF32;
}

Value StepBuilder::Input() {
  if (!input_) input_ = builder_.WithMissingMarked();
  return *input_;
}

Value StepBuilder::InputWithBorder() {
  const Value input = Input();
  return Holds(builder_.plan().TypeOf(input), sampling().border_value) ? input
                                                                       : Add(Pointwise{}, input);
}

LinearFilter StepBuilder::CachedFilter(const std::string& name,
                                       const std::function<LinearFilter()>& make) {
  return builder_.kernels().Get(builder_.plan().steps, name, make);
}

std::shared_ptr<const Kernel> StepBuilder::CachedKernel(const std::string& name,
                                                        const std::function<Kernel()>& make) {
  return CachedFilter(name, [&] { return LinearFilter{std::make_shared<Kernel>(make())}; }).kernel;
}

Value StepBuilder::Add(Operation operation, Value input, std::optional<Value> second_input) {
  return builder_.Add(std::move(operation), input, second_input);
}

bool StepBuilder::LeavesResultAlone() const {
  return !settings_.subtract && !settings_.absolute && settings_.scale == 1 &&
         settings_.offset == 0 && settings_.range == 1;
}

Value StepBuilder::Apply(const Operation& operation) {
  const bool copies =
      std::visit([](const auto& kind) { return kind.Values({}, {}).copied; }, operation);
  if (settings_.missing == Missing::kFill || (settings_.missing == Missing::kIgnore && !copies)) {
    throw Error(Reason::kBadStep, "it can neither fill missing samples nor leave them out");
  }
  const Value result =
      Add(operation, copies && LeavesResultAlone() ? builder_.plan().result() : Input());
  const Pass& pass = builder_.plan().passes.back();
  if (settings_.subtract && (!pass.Window() || pass.output_channels != image_.channels)) {
    throw Error(Reason::kBadStep, "it changes the size or the channels, so it cannot subtract");
  }
  wrote_alpha_ = true;
  return result;
}

// A measured PSF has some negative taps, and still averages.
bool StepBuilder::Renormalizes(const Kernel& kernel) const {
  if (!skips_missing_ || kernel.tap_count() == 1) return false;
  const bool averages = kernel.Sum() > 0.5 * kernel.AbsoluteSum();
  if (averages || !settings_.missing) return averages;
  throw Error(Reason::kBadStep, "it does not average, so it cannot leave missing samples out");
}

Value StepBuilder::Correlate(const std::shared_ptr<const Kernel>& kernel) {
  if (!Renormalizes(*kernel)) return Add(Correlation{kernel, sampling()}, Input());
  const Sampling present{sampling().border, sampling().border == Border::kConstant ? 1.0F : 0};
  const Value sums = Add(Correlation{.kernel = kernel, .sampling = sampling(), .direct = true},
                         Add(Pointwise{point::FillMissing{0}}, Input()));
  const Value weights = Add(Correlation{.kernel = kernel, .sampling = present, .direct = true},
                            Add(Pointwise{point::Presence{}}, Input()));
  return KeepMissing(
      Add(Pointwise{point::Renormalize{.gain = static_cast<float>(kernel->Sum())}}, sums, weights));
}

Value StepBuilder::KeepMissing(Value value) {
  if (!skips_missing_ || settings_.missing == Missing::kFill) return value;
  return Add(Pointwise{point::KeepMissing{}}, value, Input());
}

Value StepBuilder::Resize(const Sizing& sizing, Interpolation interpolation) {
  if (settings_.subtract)
    throw Error(Reason::kBadStep, "it changes the size, so it cannot subtract");
  Sizing stored = sizing;
  if (ExchangesSides(image_.orientation)) std::swap(stored.width, stored.height);
  const Value input = Input();
  // Down first: that pass reads whole rows, and leaves fewer for the other.
  const auto resample = [&](Value value, bool premultiply) {
    const Value shorter = Add(Resample{stored, interpolation, Axis::kY, premultiply}, value, input);
    return Add(Resample{stored, interpolation, Axis::kX}, shorter, input);
  };
  wrote_alpha_ = true;
  if (!skips_missing_) {
    const Value result = resample(input, has_alpha_);
    return has_alpha_ ? Add(AlphaResolve{.divide = true}, result) : result;
  }
  const Value sums = resample(Add(Pointwise{point::FillMissing{0}}, input), false);
  const Value weights = resample(Add(Pointwise{point::Presence{}}, input), false);
  // Lanczos has negative weights, so a small sum of them says little.
  const float least = settings_.missing == Missing::kFill ? 0.05F : 0.499F;
  return Add(Pointwise{point::Renormalize{.least_weight = least}}, sums, weights);
}

void StepBuilder::Conclude(const Filtered& filtered) {
  const auto* linear = std::get_if<LinearFilter>(&filtered);
  double gain = linear != nullptr ? linear->gain : 1;
  double input_gain = linear != nullptr ? linear->input_gain : 0;
  if (settings_.subtract) {
    gain = -gain;
    input_gain = 1 - input_gain;
  }
  if (linear != nullptr) return ConcludeLinear(linear->kernel, gain, input_gain);
  ConcludeValue(std::get<Value>(filtered), gain, input_gain);
}

void StepBuilder::ConcludeLinear(const std::shared_ptr<const Kernel>& kernel, double gain,
                                 double input_gain) {
  const double scale = settings_.scale * settings_.range;
  if (std::max(std::abs(gain * scale), std::abs(input_gain * scale)) > 1e38) {
    throw Error(Reason::kBadStep, "its amount and scale are too large for float arithmetic");
  }
  wrote_alpha_ = has_alpha_ && input_gain == 0 && IsBlur(*kernel, gain * settings_.scale);
  if (Renormalizes(*kernel) || (settings_.absolute && !wrote_alpha_)) {
    return ConcludeValue(Correlate(kernel), gain, input_gain);
  }

  const Value input = Input();
  Epilogue epilogue{.gain = static_cast<float>(gain * scale),
                    .input_gain = static_cast<float>(input_gain * scale),
                    .offset = static_cast<float>(settings_.offset * settings_.range),
                    .kept_channel = builder_.AlphaChannel(input),
                    .kept_gain = static_cast<float>(settings_.range)};
  if (!wrote_alpha_) {
    Add(Correlation{kernel, sampling(), epilogue}, input);
    return;
  }
  const double sum = kernel->Sum();
  Correlation blur{kernel, sampling(), {.gain = static_cast<float>(1 / sum)}};
  blur.sampling.premultiply = true;
  const Value weighted = Add(std::move(blur), input);
  if (settings_.absolute) {
    return ConcludeValue(Add(AlphaResolve{.divide = true}, weighted), gain * sum, 0);
  }
  epilogue.gain = static_cast<float>(gain * sum * scale);
  Add(AlphaResolve{.divide = true, .epilogue = epilogue}, weighted);
}

void StepBuilder::ConcludeValue(Value value, double gain, double input_gain) {
  const bool restores_alpha = has_alpha_ && !wrote_alpha_;
  if (gain == 1 && input_gain == 0 && LeavesResultAlone() && !restores_alpha) return;
  const Pointwise last{
      .function = point::WeightedSum{static_cast<float>(gain), static_cast<float>(input_gain)},
      .absolute = settings_.absolute,
      .epilogue = {.gain = static_cast<float>(settings_.scale * settings_.range),
                   .offset = static_cast<float>(settings_.offset * settings_.range),
                   .kept_channel = builder_.AlphaChannel(value),
                   .kept_gain = static_cast<float>(settings_.range)},
      .epilogue_reads_second = restores_alpha};
  Add(last, value, input_gain != 0 || restores_alpha ? Input() : value);
}

}  // namespace sluice
