#include "common/chain.h"

#include <cmath>
#include <format>
#include <utility>

#include "common/catalogue.h"
#include "common/text.h"
#include "sluice/status.h"

namespace sluice {
namespace {

// A stream may bring every kind of image.
constexpr std::size_t kMaxCachedPlans = 16;

// u8 and u16 map full range to full range; other changes of type keep the numbers.
double RangeGain(const ImageKind& kind) {
  if (kind.type == SampleType::kU8 && kind.output_type == SampleType::kU16) return 257;
  if (kind.type == SampleType::kU16 && kind.output_type == SampleType::kU8) return 1.0 / 257;
  return 1;
}

// The taps sum to one, with or without the scale, as nearly as 0.111 does nine times.
bool IsBlur(const LinearFilter& filter) {
  const auto is_one = [](double sum) { return std::abs(sum - 1) < 2e-3; };
  const double sum = filter.kernel.Sum();
  return filter.input_gain == 0 && filter.kernel.Averages() &&
         (is_one(sum) || is_one(sum * filter.gain));
}

// Appends a step's passes, and returns whether it blurred alpha. `range` scales what it writes.
bool AddStep(Plan& plan, LinearFilter filter, const Options& options, double range) {
  const int step = plan.steps++;
  const bool weighted = plan.kind.alpha && IsBlur(filter);
  const double sum = filter.kernel.Sum();
  const Border border = filter.border.value_or(options.border);
  Correlation correlation{
      .kernel = std::make_shared<const Kernel>(std::move(filter.kernel)),
      .sampling = {border, border == Border::kConstant ? options.border_value : 0, weighted}};
  const auto scaled = [&](double value) { return static_cast<float>(value * range); };

  if (weighted) {
    correlation.finish.gain = static_cast<float>(1 / sum);
    plan.passes.push_back({.step = step, .operation = std::move(correlation)});
    plan.passes.push_back({.step = step,
                           .operation = AlphaResolve{.divide = true,
                                                     .gain = scaled(filter.gain * sum),
                                                     .offset = scaled(filter.offset),
                                                     .alpha_gain = scaled(1)}});
  } else {
    correlation.finish = {.gain = scaled(filter.gain),
                          .input_gain = scaled(filter.input_gain),
                          .offset = scaled(filter.offset),
                          .kept_channel = plan.kind.alpha ? plan.kind.channels - 1 : kNoChannel,
                          .kept_gain = scaled(1)};
    plan.passes.push_back({.step = step, .operation = std::move(correlation)});
  }
  return weighted;
}

Plan MakePlan(const std::vector<Step>& steps, const Options& options, const ImageKind& kind) {
  Plan plan{.kind = kind, .implementation = options.implementation};
  bool blurred_alpha = false;
  for (const Step& step : steps) {
    const double range = &step == &steps.back() ? RangeGain(kind) : 1;
    blurred_alpha |= AddStep(plan, BuildFilter(step, kind.type), options, range);
  }
  // Steps after the blur may have put colour back where alpha ends as zero.
  if (blurred_alpha && std::holds_alternative<Correlation>(plan.passes.back().operation)) {
    plan.passes.push_back({.step = plan.steps - 1, .operation = AlphaResolve{}});
  }
  plan.passes.front().input_type = kind.type;
  plan.passes.back().output_type = kind.output_type;
  return plan;
}

// Attached taps are the same for every kind of image, and may be megabytes.
void ShareKernels(Plan& plan, const Plan& other) {
  for (Pass& pass : plan.passes) {
    auto* mine = std::get_if<Correlation>(&pass.operation);
    for (const Pass& theirs : other.passes) {
      const auto* same = std::get_if<Correlation>(&theirs.operation);
      if (mine && same && theirs.step == pass.step && *same->kernel == *mine->kernel) {
        mine->kernel = same->kernel;
      }
    }
  }
}

}  // namespace

std::vector<const Kernel*> KernelsOf(const Plan& plan) {
  std::vector<const Kernel*> kernels;
  for (const Pass& pass : plan.passes) {
    if (const auto* correlation = std::get_if<Correlation>(&pass.operation)) {
      kernels.push_back(correlation->kernel.get());
    }
  }
  return kernels;
}

Chain::Chain(std::vector<Step> steps, Options options)
    : steps_(std::move(steps)), options_(std::move(options)) {
  if (steps_.empty() || steps_.size() > kMaxChainSteps) {
    throw Error(Reason::kBadStep,
                std::format("a chain has 1 to {} steps, not {}", kMaxChainSteps, steps_.size()));
  }
  if (!std::isfinite(options_.border_value)) {
    throw Error(Reason::kBadOption, "the border value must be a finite number");
  }
  options_.implementation = Lower(Trim(options_.implementation));
  // Building a plan checks every step.
  widest_ = PlanFor({.type = SampleType::kF32, .output_type = SampleType::kF32});
}

std::shared_ptr<const Plan> Chain::PlanFor(const ImageKind& kind) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = plans_.find(kind); found != plans_.end()) return found->second;
  if (plans_.size() == kMaxCachedPlans) plans_.clear();
  Plan plan = MakePlan(steps_, options_, kind);
  if (widest_ != nullptr) ShareKernels(plan, *widest_);
  return plans_[kind] = std::make_shared<const Plan>(std::move(plan));
}

}  // namespace sluice
