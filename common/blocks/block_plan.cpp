#include <format>

#include "common/blocks/block.h"
#include "common/blocks/clahe_part.h"
#include "common/blocks/holdings.h"
#include "common/plan/border.h"
#include "sluice/status.h"

namespace sluice {
namespace {

[[noreturn]] void RefuseBlock(std::string_view fault) {
  throw Error(Reason::kBadRequest, std::format("the block {}", fault));
}

bool LiesIn(const Rect& part, const Shape& image) {
  return std::ranges::all_of(kAxes, [&](Axis axis) {
    const auto [first, count] = part.Along(axis);
    return first >= 0 && count > 0 && count <= WholeImage(image).Along(axis).count - first;
  });
}

Remap GatheringOf(const Holdings& holdings, const Pass& pass, Value value) {
  const Selections input = holdings.Of(pass.input);
  const Selections output = holdings.Of(value);
  PixelSources sources = holdings.SourcesOf(value);
  const auto restricted = [&](const std::vector<int>& all, Axis written, Axis read) {
    std::vector<int> held;
    for (int i = 0; i < output.Along(written).count; ++i) {
      const int source = all[output.Along(written).PlaceOf(i)];
      held.push_back(source == kOutside ? kOutside : input.Along(read).IndexOf(source));
    }
    return held;
  };
  if (pass.aspect == Aspect::kDepth)
    return {Gathering{{.down = restricted(sources.down, Axis::kZ, Axis::kZ)}}};
  const bool exchanges = sources.exchanges_sides;
  sources.across = restricted(sources.across, Axis::kX, exchanges ? Axis::kY : Axis::kX);
  sources.down = restricted(sources.down, Axis::kY, exchanges ? Axis::kX : Axis::kY);
  return {Gathering{std::move(sources)}};
}

// What stands for a pass that does not measure. Those that depend on position learn the block's.
Operation OperationOfBlock(const SizedPlan& sized, const Holdings& holdings, Value value) {
  const Pass& pass = sized.plan().passes[value];
  const Selections held = holdings.Of(value);
  const auto of_block = [&]<class Kind>(const Kind& of_whole) -> Operation {
    if constexpr (std::same_as<Kind, Crop> || std::same_as<Kind, Remap>) {
      return GatheringOf(holdings, pass, value);
    } else if constexpr (std::same_as<Kind, Clahe>) {
      return ClaheOfBlock(of_whole, sized.ShapeOf(value), held);
    } else {
      Kind operation = of_whole;
      if constexpr (std::same_as<Kind, Resample>) {
        const Axis axis = pass.aspect == Aspect::kDepth ? Axis::kZ : operation.axis;
        Resampling& line = operation.of_block.emplace(holdings.LineOf(value));
        line.inputs = holdings.Of(pass.input).Along(axis);
        line.outputs = held.Along(axis);
      } else if constexpr (std::same_as<Kind, Calibrate>) {
        operation.columns = held.Along(Axis::kX);
        operation.rows = held.Along(Axis::kY);
      } else {
        static_assert(Kind::kTraits.position == Traits::Position::kIgnored || Measures<Kind> ||
                          std::same_as<Kind, Projection>,
                      "an operation that depends on position must be told a block's");
      }
      return operation;
    }
  };
  return std::visit(of_block, pass.operation);
}

// A block has only the rows of a ClaheTables that it reads.
std::size_t FloatsInTable(const SizedPlan& sized, const Holdings& holdings, Value value) {
  const Pass& pass = sized.plan().passes[value];
  const auto* tables = std::get_if<ClaheTables>(&pass.operation);
  if (tables == nullptr) return sized.ShapeOf(value).samples();
  const Clahe clahe =
      ClaheOfBlock({tables->grid}, sized.ShapeOf(pass.input), holdings.Of(pass.input));
  return std::size_t{1} * clahe.across.tiles.count * clahe.down.tiles.count * tables->grid.levels;
}

// Cuts the part out of what the last pass holds.
void CropToPart(const Selections& held, const Rect& part, Plan& plan) {
  const auto start = [&](Axis axis) { return held.Along(axis).IndexOf(part.Along(axis).first); };
  if (held.Along(Axis::kZ).count > part.depth) {
    plan.Append(Crop{.height = part.depth, .y = start(Axis::kZ), .in_depth = true}, plan.result(),
                plan.result(), Aspect::kDepth);
  }
  if (held.Along(Axis::kX).count > part.width || held.Along(Axis::kY).count > part.height ||
      plan.passes.empty()) {
    plan.Append(Crop{part.width, part.height, start(Axis::kX), start(Axis::kY)}, plan.result(),
                plan.result());
  }
}

}  // namespace

Plan PlanOfBlock(const Plan& plan, const Block& block) {
  const SizedPlan sized(plan, block.whole);
  CheckCanRunInBlocks(sized);
  const Value goal = GoalOf(plan, block.tables.size());
  if (!LiesIn(block.part, sized.ShapeOf(goal))) RefuseBlock("does not lie within the result");
  const Holdings holdings(sized, goal, block.part, block.iterations);
  if (holdings.Of(kInput) != block.input)
    RefuseBlock(
        "does not hold the pixels that its part needs; use a client of the server's version");

  Plan own = plan;
  own.passes.clear();
  auto table = block.tables.begin();
  for (Value value = 0; value <= goal; ++value) {
    const Pass& pass = plan.passes[value];
    Operation operation;
    if (IsMeasure(pass.operation)) {
      if (table->size() != FloatsInTable(sized, holdings, value))
        RefuseBlock("has a table of the wrong size");
      operation = KnownTable{std::make_shared<std::vector<float>>(*table++)};
    } else {
      operation = OperationOfBlock(sized, holdings, value);
    }
    own.Append(std::move(operation), pass.input, pass.second_input, pass.aspect);
    own.passes.back().step = pass.step;
    own.passes.back().output_type = pass.output_type;
  }
  CropToPart(holdings.Of(goal), block.part, own);
  return own;
}

}  // namespace sluice
