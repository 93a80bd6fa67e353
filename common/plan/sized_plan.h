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
  // Of all that the pass does.
  [[nodiscard]] Cost CostOf(Value pass) const;

  // These are for back ends, and give what a pass's operation sees, by its Aspect. It runs once for
  // each of so many images, which lie one after another.
  [[nodiscard]] int ImagesOf(Value pass) const {
    return plan_->passes[pass].aspect == Aspect::kSlices ? ShapeOf(pass).depth : 1;
  }
  [[nodiscard]] InputShapes InputsOf(Value pass) const;
  [[nodiscard]] Shape OutputOf(Value pass) const {
    return SeenAs(plan_->passes[pass].aspect, ShapeOf(pass));
  }
  // As InputsOf, but as narrow as will do, since a volume in blocks may be past any limit.
  [[nodiscard]] InputShapes OutlinesOf(Value pass) const;
  // The rectangle of its first input that it reads to write `part`.
  [[nodiscard]] Rect InputRect(Value pass, const Rect& part) const;

  // What a pass reads of any of its PixelInputs, along the axes of the image or volume.
  [[nodiscard]] Rect Reads(Value pass, const Rect& part, Value input) const;
  // The rectangle of the plan's input, and then of each pass's output, that this part of the result
  // depends on.
  [[nodiscard]] std::vector<Rect> Needs(const Rect& part) const;
  [[nodiscard]] Rect InputRect(const Rect& part) const { return Needs(part).front(); }

  [[nodiscard]] ImageChange Change() const;

 private:
  // Its `height` and its `y` are the depth's where the pass goes along that.
  [[nodiscard]] Geometry GeometryOf(Value pass) const;

  const Plan* plan_;
  std::vector<Shape> shapes_;  // The input's, and then that of each pass's output.
};

}  // namespace sluice
