#include "common/plan/sized_plan.h"

#include <optional>

namespace sluice {

SizedPlan::SizedPlan(const Plan& plan, const Shape& input) : plan_(&plan) {
  shapes_.reserve(plan.passes.size() + 1);
  shapes_.push_back(input);
  for (Value value = 0; value <= plan.result(); ++value) {
    const Pass& pass = plan.passes[value];
    const Geometry geometry = GeometryOf(value);
    shapes_.push_back(
        {geometry.width, geometry.height, pass.output_channels.count, pass.output_type});
  }
}

InputShapes SizedPlan::InputsOf(Value pass) const {
  return {ShapeOf(plan_->passes[pass].input), ShapeOf(plan_->passes[pass].second_input)};
}

Geometry SizedPlan::GeometryOf(Value pass) const {
  return std::visit([&](const auto& kind) { return kind.OutputGeometry(InputsOf(pass)); },
                    plan_->passes[pass].operation);
}

Cost SizedPlan::CostOf(Value pass) const {
  return std::visit([&](const auto& kind) { return kind.CostOf(InputsOf(pass), ShapeOf(pass)); },
                    plan_->passes[pass].operation);
}

Rect SizedPlan::InputRect(Value pass, const Rect& part) const {
  return std::visit([&](const auto& kind) { return kind.InputRect(InputsOf(pass), part); },
                    plan_->passes[pass].operation);
}

Rect SizedPlan::InputRect(const Rect& part) const {
  std::vector<std::optional<Rect>> needs(shapes_.size());
  needs.back() = part;
  for (Value pass = plan_->result(); pass >= 0; --pass) {
    const std::optional<Rect>& written = needs[pass - kInput];
    if (!written) continue;
    const Rect read = InputRect(pass, *written);
    for (const Value input : plan_->passes[pass].PixelInputs()) {
      std::optional<Rect>& need = needs[input - kInput];
      need = Hull(need.value_or(read), read);
    }
  }
  return needs.front().value_or(part);
}

ImageChange SizedPlan::Change() const {
  std::vector<CoordinateMap> coordinates(1);
  for (Value value = 0; value <= plan_->result(); ++value) {
    const Pass& pass = plan_->passes[value];
    coordinates.push_back(coordinates[pass.input - kInput].After(GeometryOf(value).coordinates));
  }
  return {ShapeOf(kInput), output(), plan_->ChannelsOf(plan_->result()).layout, coordinates.back(),
          plan_->Values()};
}

}  // namespace sluice
