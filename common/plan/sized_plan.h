#pragma once

#include <vector>

#include "common/plan/plan.h"

namespace sluice {

// A plan, applied to an image of one size: all that follows from what its operations say of
// themselves. It borrows the plan.
class SizedPlan {
 public:
  // Throws for an image of a size that a step cannot take.
  SizedPlan(const Plan& plan, const Shape& input);

  [[nodiscard]] const Plan& plan() const { return *plan_; }
  [[nodiscard]] const Shape& ShapeOf(Value value) const { return shapes_[value - kInput]; }
  [[nodiscard]] const Shape& output() const { return shapes_.back(); }
  [[nodiscard]] InputShapes InputsOf(Value pass) const;
  [[nodiscard]] Cost CostOf(Value pass) const;

  // The rectangle of its first input that a pass reads to write `part`.
  [[nodiscard]] Rect InputRect(Value pass, const Rect& part) const;
  // The same for any of its PixelInputs.
  [[nodiscard]] Rect InputRect(Value pass, const Rect& part, Value input) const;
  // The rectangle of the plan's input, and then of each pass's output, that this part of the result
  // depends on.
  [[nodiscard]] std::vector<Rect> Needs(const Rect& part) const;
  [[nodiscard]] Rect InputRect(const Rect& part) const { return Needs(part).front(); }

  [[nodiscard]] ImageChange Change() const;

 private:
  [[nodiscard]] Geometry GeometryOf(Value pass) const;

  const Plan* plan_;
  std::vector<Shape> shapes_;  // The input's, and then that of each pass's output.
};

}  // namespace sluice
