#include "common/plan/sized_plan.h"

#include <numeric>
#include <ranges>
#include <utility>

namespace sluice {
namespace {

// The map of a pass whose input has been turned, as it would be before that turn.
CoordinateMap BeforeTurn(const Geometry& geometry, const Shape& input, int turn) {
  if (geometry.turn != 1) return {};
  const auto along = [&](bool across, bool reversed) {
    const LinearMap& map = across ? geometry.coordinates.x : geometry.coordinates.y;
    const double rest =
        across ? input.width - map(geometry.width) : input.height - map(geometry.height);
    constexpr double kRoundingError = 1e-6;
    return reversed ? LinearMap{map.scale, std::abs(rest) < kRoundingError ? 0 : rest} : map;
  };
  return {along(!ExchangesSides(turn), StartsAtRight(turn)),
          along(ExchangesSides(turn), StartsAtBottom(turn))};
}

// As ImageChange::picked.
std::vector<int> SourcesAfter(const Pass& pass, const Channels& input,
                              const std::vector<int>& sources) {
  const Channels& output = pass.output_channels;
  if (output.count == input.count && !std::holds_alternative<Pick>(pass.operation)) return sources;
  std::vector<int> after(output.count, kNoChannel);
  const int colours = input.layout.ColoursAmong(input.count);
  for (int c = 0; c < output.count; ++c) {
    if (const auto* pick = std::get_if<Pick>(&pass.operation)) {
      after[c] = sources[pick->sources[c]];
    } else if (c >= output.layout.colours) {
      after[c] = sources[c - output.count + input.count];
    } else if (colours == 1) {
      after[c] = sources.front();
    }
  }
  return after;
}

}  // namespace

SizedPlan::SizedPlan(const Plan& plan, const Shape& input) : plan_(&plan) {
  shapes_.reserve(plan.passes.size() + 1);
  shapes_.push_back(input);
  for (Value value = 0; value <= plan.result(); ++value) {
    const Pass& pass = plan.passes[value];
    const Geometry geometry = GeometryOf(value);
    Shape output = ShapeOf(pass.input).WithType(pass.output_type);
    output.channels = pass.output_channels.count;
    if (pass.aspect == Aspect::kDepth) {
      output.depth = geometry.height;
    } else {
      output.width = geometry.width;
      output.height = geometry.height;
    }
    if (pass.aspect == Aspect::kRows && IsMeasure(pass.operation)) output.depth = 1;
    shapes_.push_back(output);
  }
}

InputShapes SizedPlan::InputsOf(Value pass) const {
  const Pass& reader = plan_->passes[pass];
  return {SeenAs(reader.aspect, ShapeOf(reader.input)),
          SeenAs(reader.aspect, ShapeOf(reader.second_input))};
}

InputShapes SizedPlan::OutlinesOf(Value pass) const {
  const Pass& reader = plan_->passes[pass];
  const auto outline = [&](Value value) {
    const Shape& shape = ShapeOf(value);
    if (reader.aspect == Aspect::kDepth) return Shape{1, shape.depth, shape.channels, shape.type};
    return reader.aspect == Aspect::kVolume ? shape : shape.slice();
  };
  return {outline(reader.input), outline(reader.second_input)};
}

Geometry SizedPlan::GeometryOf(Value pass) const {
  return std::visit([&](const auto& kind) { return kind.OutputGeometry(OutlinesOf(pass)); },
                    plan_->passes[pass].operation);
}

Cost SizedPlan::CostOf(Value pass) const {
  Cost cost =
      std::visit([&](const auto& kind) { return kind.CostOf(InputsOf(pass), OutputOf(pass)); },
                 plan_->passes[pass].operation);
  cost.multiply_adds *= ImagesOf(pass);
  return cost;
}

Rect SizedPlan::InputRect(Value pass, const Rect& part) const {
  return std::visit([&](const auto& kind) { return kind.InputRect(InputsOf(pass), part); },
                    plan_->passes[pass].operation);
}

Rect SizedPlan::Reads(Value pass, const Rect& part, Value input) const {
  const Pass& reader = plan_->passes[pass];
  const bool table =
      input != reader.input && reader.traits().second_input == Traits::SecondInput::kTable;
  if (table || IsMeasure(reader.operation)) return WholeImage(ShapeOf(input));
  const bool deep = reader.aspect == Aspect::kDepth;
  const Rect read = std::visit(
      [&](const auto& kind) {
        return kind.InputRect(OutlinesOf(pass), deep ? Rect{0, part.z, 1, part.depth} : part);
      },
      reader.operation);
  if (deep) return part.With(Axis::kZ, read.Along(Axis::kY));
  return reader.aspect == Aspect::kVolume ? read : read.With(Axis::kZ, part.Along(Axis::kZ));
}

std::vector<Rect> SizedPlan::Needs(const Rect& part) const {
  std::vector<Rect> needs(shapes_.size());  // Empty until a reader is met.
  needs.back() = part;
  for (Value pass = plan_->result(); pass >= 0; --pass) {
    Rect& written = needs[pass - kInput];
    if (written.width == 0) written = WholeImage(ShapeOf(pass));
    for (const Value input : plan_->passes[pass].PixelInputs()) {
      const Rect read = Reads(pass, written, input);
      Rect& need = needs[input - kInput];
      need = need.width == 0 ? read : Hull(need, read);
    }
  }
  return needs;
}

ImageChange SizedPlan::Change() const {
  std::vector<Value> lineage;  // The passes whose first inputs lead back from the result.
  for (Value pass = plan_->result(); pass != kInput; pass = plan_->passes[pass].input)
    lineage.push_back(pass);
  ImageChange change{.from = ShapeOf(kInput).slice(),
                     .to = output().slice(),
                     .layout = plan_->ChannelsOf(plan_->result()).layout,
                     .values = plan_->Values(),
                     .converted = plan_->converts,
                     .depth = {ShapeOf(kInput).depth, output().depth, plan_->Projects()}};
  std::vector<int> sources(change.from.channels);
  std::iota(sources.begin(), sources.end(), 0);
  bool picks = false;
  for (const Value value : std::views::reverse(lineage)) {
    const Pass& pass = plan_->passes[value];
    const Geometry geometry = GeometryOf(value);
    if (pass.aspect == Aspect::kDepth) {
      change.coordinates.z = change.coordinates.z.After(geometry.coordinates.y);
      continue;
    }
    change.coordinates =
        change.coordinates.After(BeforeTurn(geometry, ShapeOf(pass.input), change.turn));
    change.turn = ThenTurned(change.turn, geometry.turn);
    change.upright |= geometry.upright;
    sources = SourcesAfter(pass, plan_->ChannelsOf(pass.input), sources);
    picks |= std::holds_alternative<Pick>(pass.operation);
  }
  if (picks) change.picked = std::move(sources);
  return change;
}

}  // namespace sluice
