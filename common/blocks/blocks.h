#pragma once

#include <memory>
#include <string>

#include "common/blocks/block.h"
#include "common/blocks/measurement.h"

namespace sluice {

// One image or volume on its way through a plan in blocks. Each round goes over all of `goal`: the
// last makes the result, and any before it serve the steps that measure the whole image.
class Blocks {
 public:
  // `profile` is as in Block. Throws for an image that the plan cannot take.
  Blocks(std::shared_ptr<const Plan> plan, const Shape& whole, std::string profile = {});
  Blocks(const Blocks&) = delete;
  Blocks& operator=(const Blocks&) = delete;

  [[nodiscard]] const SizedPlan& sized() const { return sized_; }
  [[nodiscard]] Measurement& measurement() { return measurement_; }
  [[nodiscard]] const Measurement& measurement() const { return measurement_; }
  [[nodiscard]] const Shape& goal() const;

  // What it takes to make this part of the goal. `iterations` is as in Block.
  [[nodiscard]] Block At(const Rect& part, int iterations = 0) const;

  // The most iterations that any step has.
  [[nodiscard]] int iterations() const;
  // Those to give their whole reach in blocks of this size: zero, for all, unless most of the work
  // would then go on the halo.
  [[nodiscard]] int PracticalIterations(const Rect& size) const;
  // The largest input, along each axis, of three blocks of this size: the first, the middle and the
  // last.
  [[nodiscard]] Shape InputOf(const Rect& size, int iterations) const;

 private:
  std::shared_ptr<const Plan> plan_;
  std::string profile_;
  SizedPlan sized_;
  Measurement measurement_;
};

}  // namespace sluice
