#include "kernels/cpu/sweep_runner.h"

#include <algorithm>
#include <map>
#include <memory>
#include <ranges>

namespace sluice::cpu {
namespace {

Tile Hull(const Tile& one, const Tile& other) {
  const int x = std::min(one.x, other.x);
  const int y = std::min(one.y, other.y);
  return {x, y, std::max(one.x + one.width, other.x + other.width) - x,
          std::max(one.y + one.height, other.y + other.height) - y};
}

// What each pass of a sweep must write, for the last to write `tile`.
std::map<Value, Tile> Needs(const Plan& plan, const Schedule& schedule, const Sweep& sweep,
                            const Tile& tile) {
  std::map<Value, Tile> needs{{sweep.passes.back(), tile}};
  for (const Value value : std::views::reverse(sweep.passes)) {
    const Pass& pass = plan.passes[value];
    for (const Value operand : OperandsOf(pass)) {
      if (!std::ranges::binary_search(sweep.passes, operand)) continue;
      const Tile read = Reads(pass, schedule.shapes[value], needs.at(value));
      Tile& need = needs.try_emplace(operand, read).first->second;
      need = Hull(need, read);
    }
  }
  return needs;
}

std::size_t BytesOf(const Tile& tile, const Shape& shape) {
  return Shape{tile.width, tile.height, shape.channels, shape.type}.bytes();
}

// A pass's output, as far as a tile needs it.
struct Piece {
  std::unique_ptr<std::byte[]> memory;
  Target part;
};

}  // namespace

SweepRunner::SweepRunner(const Work& work, const Schedule& schedule, const Sweep& sweep,
                         PreparedTaps& prepared)
    : work_(work), schedule_(schedule), sweep_(sweep) {
  for (const Value value : sweep.passes) {
    const Pass& pass = work.plan->passes[value];
    const Shape& source = pass.source == kInput ? work.input.shape : schedule.shapes[pass.source];
    writers_.push_back(PrepareTiles(pass, source, schedule.shapes[value], prepared));
  }
}

Target SweepRunner::Stored(Value value) const {
  const Sweep& sweep = schedule_.sweeps[schedule_.sweep_of[value]];
  const bool last = &sweep == &schedule_.sweeps.back();
  return {last ? work_.output.data : work_.scratch + sweep.scratch_offset, schedule_.shapes[value]};
}

void SweepRunner::Run(const Tile& tile) const {
  const Plan& plan = *work_.plan;
  std::map<Value, Piece> pieces;
  const auto written = [&](Value value) {
    return pieces.contains(value) ? pieces.at(value).part : Stored(value);
  };
  const auto read = [&](Value value) -> Source {
    if (value == kInput) return {work_.input.data, work_.input.shape};
    const Target part = written(value);
    return {part.data, part.shape, part.held};
  };
  auto writer = writers_.begin();
  for (const auto& [value, need] : Needs(plan, schedule_, sweep_, tile)) {
    if (work_.abandoned()) return;
    if (value != sweep_.passes.back()) {
      const Shape& shape = schedule_.shapes[value];
      Piece& piece = pieces[value];
      piece.memory = std::make_unique_for_overwrite<std::byte[]>(BytesOf(need, shape));
      piece.part = {piece.memory.get(), shape, need};
    }
    const std::vector<Value> operands = OperandsOf(plan.passes[value]);
    (*writer++)({read(operands.front()), read(operands.back()), written(value)}, need);
    std::erase_if(pieces,
                  [&](const auto& it) { return plan.passes[it.first].last_reader <= value; });
  }
}

std::size_t SweepRunner::Bytes(const Plan& plan, const Schedule& schedule, const Sweep& sweep) {
  const Shape& whole = schedule.shapes[sweep.passes.back()];
  Tile middle = sweep.largest_tile;
  middle.x = (whole.width - middle.width) / 2;
  middle.y = (whole.height - middle.height) / 2;
  std::size_t most = 0;
  std::map<Value, std::size_t> pieces;
  for (const auto& [value, need] : Needs(plan, schedule, sweep, middle)) {
    if (value != sweep.passes.back()) pieces[value] = BytesOf(need, schedule.shapes[value]);
    std::size_t bytes = TileBytes(plan.passes[value], schedule.shapes[value], need);
    for (const std::size_t piece : std::views::values(pieces)) bytes += piece;
    most = std::max(most, bytes);
    std::erase_if(pieces,
                  [&](const auto& it) { return plan.passes[it.first].last_reader <= value; });
  }
  return most;
}

}  // namespace sluice::cpu
