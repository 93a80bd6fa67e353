#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "common/filters/habits.h"
#include "common/filters/plan_builder.h"
#include "common/filters/references.h"
#include "sluice/recipe.h"

namespace sluice {

constexpr int kMaxChainSteps = 1024;

// Checks a chain one step at a time. Working out a step's taps may take a twentieth of a second and
// megabytes, so between steps a server applies its limits and lets other work run.
class ChainBuilder {
 public:
  // Throws kBadStep or kBadOption. Without `decode`, a chain that has references can only be
  // checked.
  ChainBuilder(std::vector<Step> steps, Options options, ReferenceDecoder decode = {});

  [[nodiscard]] bool done() const { return widest_.plan().steps == std::ssize(steps_); }
  // Returns the passes that the step adds to the widest plan. Throws kBadStep.
  std::span<const Pass> AddNextStep();

  // About the most memory that the chain will hold for the steps so far, with all its plans.
  [[nodiscard]] std::size_t bytes() const;

 private:
  friend class Chain;

  std::vector<Step> steps_;
  Options options_;
  std::unique_ptr<KernelCache> kernels_ = std::make_unique<KernelCache>();
  PlanBuilder widest_;
  std::size_t bytes_beside_kernels_ = 0;
};

// Steps and options that have been checked. Thread-safe.
class Chain {
 public:
  // Both throw kBadStep or kBadOption.
  Chain(std::vector<Step> steps, Options options);
  explicit Chain(ChainBuilder builder);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const std::vector<Habit>& habits() const { return habits_; }
  [[nodiscard]] const Demands& demands() const { return demands_; }

  // Made once for each kind, and quickly, as plans share their taps. Throws kBadStep or kBadOption
  // for what only that kind rules out.
  [[nodiscard]] std::shared_ptr<const Plan> PlanFor(const ImageKind& kind) const;

  // The plan for f32 grey. No other has larger kernels, so what can run this one can run them all.
  [[nodiscard]] std::shared_ptr<const Plan> WidestPlan() const { return widest_; }

 private:
  std::vector<Step> steps_;
  Options options_;
  std::vector<Habit> habits_;
  Demands demands_;
  std::shared_ptr<const Plan> widest_;
  mutable std::mutex mutex_;
  std::unique_ptr<KernelCache> kernels_;
  mutable std::vector<std::shared_ptr<const Plan>> plans_;
};

}  // namespace sluice
