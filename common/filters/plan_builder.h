#pragma once

#include <optional>

#include "common/filters/kernel_cache.h"
#include "common/plan/plan.h"

namespace sluice {

// A plan in the making, with the passes that come before its steps and after them: no-data becomes
// NaN for the steps that compute, and is restored at the end.
class PlanBuilder {
 public:
  // Borrows `kernels`.
  PlanBuilder(const ImageKind& kind, std::string implementation, KernelCache& kernels);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] KernelCache& kernels() const { return *kernels_; }
  // Whether the image has a no-data value that can occur and is not NaN already.
  [[nodiscard]] bool has_nodata() const;
  // Of a value whose alpha is to be treated as such, else kNoChannel.
  [[nodiscard]] int AlphaChannel(Value value) const;

  // Whether that alpha is a mask.
  [[nodiscard]] bool HasMask(Value value) const;

  void BeginStep() { ++plan_.steps; }
  // Throws kBadStep where the plan grows too long.
  Value Add(Operation operation, Value input, std::optional<Value> second_input = {});
  // The latest value, with NaN for no-data. Steps that only move samples do not ask for it, and so
  // copy them exactly.
  Value WithMissingMarked();

  // Makes the two Bleed passes that end in `bled` reach as far as the passes after them
  // read.
  void SetReachOfBleed(Value bled);

  // Throws kBadOption where the output's type cannot hold the no-data value.
  Plan Finish() &&;

 private:
  void StoreMissing();
  [[nodiscard]] bool LinesUpWithResult(Value value) const;

  Plan plan_;
  KernelCache* kernels_;
  std::optional<Value> unmarked_;  // The value whose missing samples were marked, once they are.
};

}  // namespace sluice
