#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "common/plan/plan.h"
#include "sluice/recipe.h"

namespace sluice {

constexpr int kMaxChainSteps = 1024;

// Steps and options that have been checked. Thread-safe.
class Chain {
 public:
  // Throws kBadStep or kBadOption.
  Chain(std::vector<Step> steps, Options options);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] const Options& options() const { return options_; }

  // Made once for each kind. Throws kBadStep or kBadOption for what only that kind rules out.
  [[nodiscard]] std::shared_ptr<const Plan> PlanFor(const ImageKind& kind) const;

  // The plan for f32 grey. No other has larger kernels, so what can run this one can run them all.
  [[nodiscard]] std::shared_ptr<const Plan> WidestPlan() const { return widest_; }

 private:
  std::vector<Step> steps_;
  Options options_;
  std::shared_ptr<const Plan> widest_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const Plan>> plans_;
};

}  // namespace sluice
