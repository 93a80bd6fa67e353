#include "common/blocks/blocks.h"

#include <algorithm>
#include <utility>

#include "common/blocks/clahe_part.h"
#include "common/blocks/holdings.h"

namespace sluice {
namespace {

// The rows of a ClaheTables that a block reads.
std::vector<float> TilesOfBlock(const Clahe& clahe, const std::vector<float>& table) {
  std::vector<float> rows;
  for (int y = 0; y < clahe.down.tiles.count; ++y) {
    for (int x = 0; x < clahe.across.tiles.count; ++x) {
      const std::ptrdiff_t tile =
          clahe.down.tiles.PlaceOf(y) * clahe.grid.across + clahe.across.tiles.PlaceOf(x);
      const auto first = table.begin() + tile * clahe.grid.levels;
      rows.insert(rows.end(), first, first + clahe.grid.levels);
    }
  }
  return rows;
}

}  // namespace

Blocks::Blocks(std::shared_ptr<const Plan> plan, const Shape& whole, std::string profile)
    : plan_(std::move(plan)),
      profile_(std::move(profile)),
      sized_(*plan_, whole),
      measurement_(sized_) {
  CheckCanRunInBlocks(sized_);
}

const Shape& Blocks::goal() const {
  return sized_.ShapeOf(GoalOf(*plan_, measurement_.tables().size()));
}

Block Blocks::At(const Rect& part, int iterations) const {
  const auto& tables = measurement_.tables();
  const Holdings holdings(sized_, GoalOf(*plan_, tables.size()), part, iterations);
  Block block{plan_->kind, profile_, sized_.ShapeOf(kInput), part, holdings.Of(kInput), iterations};
  for (const Pass& pass : plan_->passes) {
    if (!IsMeasure(pass.operation) || block.tables.size() == tables.size()) continue;
    const std::vector<float>& table = tables[block.tables.size()];
    const auto* clahe = std::get_if<ClaheTables>(&pass.operation);
    block.tables.push_back(
        clahe == nullptr ? table
                         : TilesOfBlock(ClaheOfBlock({clahe->grid}, sized_.ShapeOf(pass.input),
                                                     holdings.Of(pass.input)),
                                        table));
  }
  return block;
}

int Blocks::iterations() const {
  return std::ranges::max(plan_->passes, {}, &Pass::iterations_left).iterations_left;
}

int Blocks::PracticalIterations(const Rect& size) const {
  constexpr int kLeastIterations = 2;
  constexpr double kMostHalo = 3;               // Times the input that is needed anyway.
  constexpr double kAlwaysPractical = 1 << 22;  // Pixels.
  if (iterations() <= kLeastIterations) return 0;
  const auto pixels = [&](int count) { return WholeImage(InputOf(size, count)).area(); };
  const double most = std::max(kAlwaysPractical, kMostHalo * pixels(1));
  if (pixels(0) <= most) return 0;
  int count = kLeastIterations;
  while (count + 1 < iterations() && pixels(count + 1) <= most) ++count;
  return count;
}

Shape Blocks::InputOf(const Rect& size, int iterations) const {
  const Value value = GoalOf(*plan_, measurement_.tables().size());
  Shape most = sized_.ShapeOf(kInput);
  most.width = most.height = most.depth = 1;
  for (const int half : {0, 1, 2}) {
    Rect part;
    for (const Axis axis : kAxes) {
      const int side = WholeImage(goal()).Along(axis).count;
      const int count = std::min(side, size.Along(axis).count);
      part = part.With(axis, {(side - count) * half / 2, count});
    }
    const Shape input = Holdings(sized_, value, part, iterations).Of(kInput).ShapeIn(most);
    most = {std::max(most.width, input.width), std::max(most.height, input.height), most.channels,
            most.type, std::max(most.depth, input.depth)};
  }
  return most;
}

}  // namespace sluice
