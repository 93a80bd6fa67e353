#include "common/filters/step_builder.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "common/base/samples.h"
#include "sluice/status.h"

namespace sluice {
namespace {

// A resized pixel has data where half of its weight has, give or take rounding.
constexpr float kNearlyHalf = 0.499F;

constexpr const char* kCannotFill = "it cannot fill missing samples";

// The taps sum to one, with or without the scale, as nearly as 0.111 does nine times.
bool IsBlur(const Kernel& kernel, double gain) {
  const auto is_one = [](double sum) { return std::abs(sum - 1) < 2e-3; };
  return kernel.Averages() && (is_one(kernel.Sum()) || is_one(kernel.Sum() * gain));
}

bool FitsOnePass(const Kernel& kernel) {
  return !kernel.separable() || std::max({kernel.width(), kernel.height(), kernel.depth()}) <=
                                    VolumeCorrelation::kLongestFactor;
}

}  // namespace

StepBuilder::StepBuilder(PlanBuilder& plan, const StepSettings& settings)
    : builder_(plan), settings_(settings) {
  const ImageKind& kind = plan.plan().kind;
  const Value latest = plan.plan().result();
  image_ = {IsComputable(kind.type) ? kind.type : SampleType::kF32, plan.plan().ChannelsOf(latest),
            plan.orientation(), [&plan] { return plan.ranges().white(); }};
  has_alpha_ = plan.AlphaChannel(latest) != kNoChannel;
  has_mask_ = plan.HasMask(latest);
  const Missing unsaid = kind.nodata ? Missing::kIgnore : Missing::kSpread;
  skips_missing_ = settings.missing.value_or(unsaid) != Missing::kSpread &&
                   (IsFloat(kind.type) || plan.has_nodata());
}

int StepBuilder::alpha() const {
  const bool premultiplied = builder_.plan().kind.premultiplied && image_.channels.layout.alpha;
  return has_alpha_ || premultiplied ? image_.channels.count - 1 : kNoChannel;
}

float StepBuilder::SetRange(float white) {
  Ranges& ranges = builder_.ranges();
  const float before = ranges.opaque();
  ranges.SetWhite(white);
  if (alpha() != kNoChannel && !has_mask_) ranges.SetOpaque(white);
  return ranges.opaque() / before;
}

void StepBuilder::RefuseImage(const std::string& cause) const {
  if (!builder_.settings().checking) throw Error(Reason::kBadStep, cause);
}

std::vector<double> StepBuilder::ForEachChannel(const Arguments& arguments,
                                                std::string_view key) const {
  std::vector<double> numbers = arguments.Numbers(key);
  const ImageKind& kind = builder_.plan().kind;
  builder_.demands().all_stack_channels |= numbers.size() > 1;
  const bool by_page = filtered_channels() == 1 && kind.stack_channels > 1;
  const int channels = by_page ? kind.stack_channels : filtered_channels();
  if (numbers.size() > 1 && std::ssize(numbers) != channels) {
    RefuseImage(std::format("{} has {} numbers, and this image has {} {}{}", key, numbers.size(),
                            channels, channels == 1 ? "channel" : "channels",
                            alpha() != kNoChannel ? " besides alpha" : ""));
  }
  if (by_page && numbers.size() > 1) return {numbers[kind.stack_channel]};
  numbers.resize(filtered_channels(), double{numbers.front()});
  return numbers;
}

void StepBuilder::IgnoreMissingByDefault() {
  skips_missing_ |= !settings_.missing && image_.source_type == SampleType::kF32;
}

Value StepBuilder::PlainInput() {
  if (!input_) input_ = builder_.WithMissingMarked();
  return *input_;
}

Value StepBuilder::InputToMove() {
  if (settings_.missing == Missing::kFill) throw Error(Reason::kBadStep, kCannotFill);
  wrote_alpha_ = true;
  return settings_.LeavesResultAlone() ? builder_.plan().result() : PlainInput();
}

Value StepBuilder::Input() {
  const Value input = PlainInput();
  if (!has_alpha_) return input;
  if (!bled_input_) {
    const bool wraps = sampling().border == Border::kWrap;
    const Value across = Add(Bleed{.axis = Axis::kX, .wraps = wraps}, input);
    bled_input_ = Add(Bleed{.axis = Axis::kY, .wraps = wraps}, across, input);
  }
  return *bled_input_;
}

// Zero times a hidden NaN or infinity would show. A Bleed without reach clears hidden colour.
Value StepBuilder::InputToPremultiply() {
  const bool floats = image_.source_type == SampleType::kF32 || builder_.has_nodata();
  return floats ? Add(Bleed{.axis = Axis::kY}, PlainInput()) : PlainInput();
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
  const auto* correlation = std::get_if<Correlation>(&operation);
  if (correlation != nullptr && correlation->kernel->depth() > 1)
    return CorrelateVolume(*correlation, input);
  return builder_.Add(std::move(operation), input, second_input);
}

Value StepBuilder::CorrelateVolume(Correlation correlation, Value input) {
  auto& [kernel, sampling, epilogue, direct] = correlation;
  if (FitsOnePass(*kernel))
    return Add(VolumeCorrelation{kernel, sampling, epilogue, direct}, input);
  const Value slices = Add(Correlation{kernel->SliceFactor(), sampling, {}, direct}, input);
  sampling.border_value *= static_cast<float>(kernel->SliceFactor()->Sum());
  const float input_gain = std::exchange(epilogue.input_gain, 0);
  const Value sums = builder_.AddAlongDepth(
      Correlation{kernel->DepthFactor(), sampling, epilogue, direct}, slices);
  return input_gain == 0 ? sums : Add(Pointwise{point::WeightedSum{1, input_gain}}, sums, input);
}

Value StepBuilder::AddCorrected(const Correlation& correlation, Value input,
                                const point::Correction& correction, Value other) {
  const auto& [kernel, sampling, epilogue, direct] = correlation;
  if (kernel->depth() > 1 && FitsOnePass(*kernel))
    return Add(VolumeCorrelation{kernel, sampling, epilogue, direct, correction}, input, other);
  return Add(Pointwise{correction}, Add(correlation, input), other);
}

Value StepBuilder::ReshapeDepth(Operation operation, Value input) {
  if (settings_.subtract)
    throw Error(Reason::kBadStep, "it changes the size, so it cannot subtract");
  return builder_.AddAlongDepth(std::move(operation), input);
}

Value StepBuilder::Apply(const Operation& operation) {
  const bool copies =
      std::visit([](const auto& kind) { return kind.Values({}, {}).copied; }, operation);
  if (settings_.missing == Missing::kFill || (settings_.missing == Missing::kIgnore && !copies)) {
    throw Error(Reason::kBadStep, "it can neither fill missing samples nor leave them out");
  }
  const Plan& plan = builder_.plan();
  const bool moves = TraitsOf(operation).writes == Traits::Writes::kInputType ||
                     (copies && IsComputable(plan.TypeOf(plan.result())));
  return Reshape(operation, moves ? InputToMove() : PlainInput());
}

Value StepBuilder::ApplyToSamples(const Operation& operation, std::optional<Value> table) {
  if (settings_.missing == Missing::kFill) throw Error(Reason::kBadStep, kCannotFill);
  wrote_alpha_ = true;
  return Add(operation, PlainInput(), table);
}

Value StepBuilder::Reshape(Operation operation, Value input) {
  const Value result = Add(std::move(operation), input);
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
  return KeepMissing(Average(kernel, Input()));
}

Value StepBuilder::Average(const std::shared_ptr<const Kernel>& kernel, Value value) {
  const Correlation sum{.kernel = kernel, .sampling = sampling(), .direct = true};
  if (!skips_missing_) return Add(sum, value);
  const Sampling present{sampling().border, sampling().border == Border::kConstant ? 1.0F : 0};
  const Value sums = Add(sum, Add(Pointwise{point::FillMissing{0}}, value));
  const Value weights = Add(Correlation{.kernel = kernel, .sampling = present, .direct = true},
                            Add(Pointwise{point::Presence{}}, value));
  return Add(Pointwise{point::Renormalize{.gain = static_cast<float>(kernel->Sum())}}, sums,
             weights);
}

Value StepBuilder::KeepMissing(Value value) {
  if (!skips_missing_ || settings_.missing == Missing::kFill) return value;
  return Add(Pointwise{point::KeepMissing{}}, value, PlainInput());
}

Value StepBuilder::Resize(const std::optional<Sizing>& sizing, const std::optional<Sizing>& depth,
                          Interpolation interpolation) {
  if (settings_.subtract)
    throw Error(Reason::kBadStep, "it changes the size, so it cannot subtract");
  const Value input = PlainInput();
  const auto reversed = [&](auto starts_at_end) {
    return sizing->block > 0 && starts_at_end(image_.orientation);
  };
  // Down first: that pass reads whole rows, and leaves fewer for the other.
  const auto resample = [&](Value value, bool premultiply) {
    if (depth) value = builder_.AddAlongDepth(Resample{*depth, interpolation, Axis::kY}, value);
    if (!sizing) return value;
    const Value shorter =
        Add(Resample{*sizing, interpolation, Axis::kY, premultiply, reversed(StartsAtBottom)},
            value, input);
    return Add(Resample{*sizing, interpolation, Axis::kX, false, reversed(StartsAtRight)}, shorter,
               input);
  };
  wrote_alpha_ = true;
  const Value result = skips_missing_
                           ? ResizeAroundMissing(resample)
                           : resample(has_alpha_ ? InputToPremultiply() : input, has_alpha_);
  if (!has_alpha_) return result;
  const float opaque = has_mask_ ? builder_.ranges().opaque() : 0;
  return Add(
      AlphaResolve{.divide = !skips_missing_, .opaque = opaque, .least = kNearlyHalf * opaque},
      result);
}

Value StepBuilder::ResizeAroundMissing(const std::function<Value(Value, bool)>& resample) {
  const Value input = has_alpha_ ? InputToPremultiply() : PlainInput();
  const Epilogue keep_alpha{.kept_channel = builder_.AlphaChannel(input)};
  const auto each = [&](point::Function function, Value a, std::optional<Value> b = {}) {
    return Add(Pointwise{.function = function, .epilogue = keep_alpha}, a, b);
  };
  const Value sums = resample(each(point::FillMissing{0}, input), has_alpha_);
  const Value presence = each(point::Presence{}, input);
  const Value weights = resample(presence, false);
  // Lanczos has negative weights, so a small sum of them says little.
  const point::Renormalize mean{.least_weight =
                                    settings_.missing == Missing::kFill ? 0.05F : kNearlyHalf};
  if (!has_alpha_) return each(mean, sums, weights);
  return each(point::KeepMissing{}, each(point::Renormalize{}, sums, resample(presence, true)),
              each(mean, weights, weights));
}

void StepBuilder::Conclude(const Filtered& filtered) {
  const auto* linear = std::get_if<LinearFilter>(&filtered);
  double gain = linear != nullptr ? linear->gain : 1;
  double input_gain = linear != nullptr ? linear->input_gain : 0;
  if (settings_.subtract) {
    gain = -gain;
    input_gain = 1 - input_gain;
  }
  if (linear != nullptr) {
    ConcludeLinear(linear->kernel, gain, input_gain);
  } else {
    ConcludeValue(std::get<Value>(filtered), gain, input_gain);
  }
  if (bled_input_) builder_.SetReachOfBleed(*bled_input_);
}

void StepBuilder::ConcludeLinear(const std::shared_ptr<const Kernel>& kernel, double gain,
                                 double input_gain) {
  const double scale = settings_.scale * settings_.range;
  if (std::max(std::abs(gain * scale), std::abs(input_gain * scale)) > 1e38) {
    throw Error(Reason::kBadStep, "its amount and scale are too large for float arithmetic");
  }
  const bool weighs = has_alpha_ && input_gain == 0 && IsBlur(*kernel, gain * settings_.scale);
  wrote_alpha_ = weighs && !has_mask_ && !Renormalizes(*kernel);
  if (Renormalizes(*kernel) || (settings_.absolute && !weighs)) {
    return ConcludeValue(Correlate(kernel), gain, input_gain);
  }

  const Value input = weighs || kernel->tap_count() == 1 ? PlainInput() : Input();
  Epilogue epilogue{.gain = static_cast<float>(gain * scale),
                    .input_gain = static_cast<float>(input_gain * scale),
                    .offset = static_cast<float>(settings_.offset * settings_.range),
                    .kept_channel = builder_.AlphaChannel(input),
                    .kept_gain = static_cast<float>(settings_.range)};
  if (!weighs) {
    Add(Correlation{kernel, sampling(), epilogue}, input);
    return;
  }
  const double sum = kernel->Sum();
  Correlation blur{kernel, sampling(), {.gain = static_cast<float>(1 / sum)}};
  blur.sampling.premultiply = true;
  const Value weighted = Add(std::move(blur), InputToPremultiply());
  if (settings_.absolute || has_mask_) {
    return ConcludeValue(Add(AlphaResolve{.divide = true}, weighted), gain * sum, 0);
  }
  epilogue.gain = static_cast<float>(gain * sum * scale);
  Add(AlphaResolve{.divide = true, .epilogue = epilogue}, weighted);
}

void StepBuilder::ConcludeValue(Value value, double gain, double input_gain) {
  const bool restores_alpha = has_alpha_ && !wrote_alpha_;
  if (gain == 1 && input_gain == 0 && settings_.LeavesResultAlone() && !restores_alpha) return;
  const Pointwise last{
      .function = point::WeightedSum{static_cast<float>(gain), static_cast<float>(input_gain)},
      .absolute = settings_.absolute,
      .epilogue = {.gain = static_cast<float>(settings_.scale * settings_.range),
                   .offset = static_cast<float>(settings_.offset * settings_.range),
                   .kept_channel = builder_.AlphaChannel(value),
                   .kept_gain = static_cast<float>(settings_.range)},
      .epilogue_reads_second = restores_alpha};
  Add(last, value, input_gain != 0 || restores_alpha ? PlainInput() : value);
}

}  // namespace sluice
