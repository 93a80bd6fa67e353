#include "common/filters/chain.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <set>
#include <utility>

#include "common/base/text.h"
#include "common/filters/catalogue.h"
#include "common/filters/step_builder.h"
#include "sluice/status.h"

namespace sluice {
namespace {

// A stream may bring every kind of image.
constexpr std::size_t kMaxCachedPlans = 16;

Plan MakePlan(const std::vector<Step>& steps, const Options& options, const ImageKind& kind) {
  Plan plan{.kind = kind, .implementation = options.implementation};
  BeginPlan(plan);
  for (const Step& step : steps) {
    AddStep(plan, step, options, &step == &steps.back() ? kind.RangeGain() : 1);
  }
  EndPlan(plan);
  return plan;
}

// Attached taps are the same for every kind of image, and may be megabytes.
void ShareKernels(Plan& plan, const Plan& other) {
  using Shared = std::shared_ptr<const Kernel>;
  std::map<int, std::set<Shared>> of_step;
  for (const Pass& pass : other.passes) {
    if (const auto* theirs = std::get_if<Correlation>(&pass.operation)) {
      of_step[pass.step].insert(theirs->kernel);
    }
  }
  std::map<Shared, Shared> chosen;
  for (Pass& pass : plan.passes) {
    auto* mine = std::get_if<Correlation>(&pass.operation);
    if (mine == nullptr) continue;
    const auto [choice, is_new] = chosen.emplace(mine->kernel, mine->kernel);
    for (const Shared& theirs : of_step[pass.step]) {
      if (is_new && *theirs == *mine->kernel) choice->second = theirs;
    }
    mine->kernel = choice->second;
  }
}

}  // namespace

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
  const auto found = std::ranges::find(plans_, kind, &Plan::kind);
  if (found != plans_.end()) return *found;
  if (plans_.size() == kMaxCachedPlans) plans_.clear();
  Plan plan = MakePlan(steps_, options_, kind);
  if (widest_ != nullptr) ShareKernels(plan, *widest_);
  return plans_.emplace_back(std::make_shared<const Plan>(std::move(plan)));
}

}  // namespace sluice
