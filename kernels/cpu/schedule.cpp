#include "kernels/cpu/schedule.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>

#include "kernels/cpu/passes.h"
#include "kernels/cpu/simd_sums.h"

namespace sluice::cpu {
namespace {

// Neighbouring tiles both work out the halo between them. Past this many times a tile's area, that
// costs more than a trip through memory.
constexpr double kMostAreaWithHalo = 1.5;

constexpr Value kUnread = -2;
constexpr Value kReadAsWhole = -3;

// What the passes that read an image ask of it.
struct Demand {
  Value root = kUnread;  // The last pass of the one sweep that reads it.
  int extra_width = 0;   // Beyond that sweep's tile.
  int extra_height = 0;

  [[nodiscard]] Demand Through(const Pass& pass) const {
    const bool local = pass.sampling().border != Border::kWrap &&
                       !std::holds_alternative<Resample>(pass.operation);
    return {local ? root : kReadAsWhole, extra_width + pass.Window().width - 1,
            extra_height + pass.Window().height - 1};
  }

  void Add(const Demand& other) {
    root = root == kUnread || root == other.root ? other.root : kReadAsWhole;
    extra_width = std::max(extra_width, other.extra_width);
    extra_height = std::max(extra_height, other.extra_height);
  }

  [[nodiscard]] bool IsModest(const Tile& tile, const Shape& shape) const {
    const double area = 1.0 * std::min(tile.width + extra_width, shape.width) *
                        std::min(tile.height + extra_height, shape.height);
    return area <= kMostAreaWithHalo * tile.width * tile.height;
  }
};

// For each pass, the last pass of its sweep. Going backwards, a pass joins its readers where it
// can.
std::vector<Value> FindRoots(const Plan& plan, const std::vector<Shape>& shapes) {
  std::vector<Value> roots(plan.passes.size());
  std::vector<Demand> demands(plan.passes.size());
  for (auto value = static_cast<Value>(roots.size()) - 1; value >= 0; --value) {
    const Pass& pass = plan.passes[value];
    const Shape& shape = shapes[value];
    Demand& demand = demands[value];
    const bool joins =
        demand.root >= 0 && TakesAnyTile(pass, shape) &&
        demand.Through(pass).IsModest(LargestTile(plan.passes[demand.root], shape), shape);
    if (!joins) demand = {value};
    roots[value] = demand.root;
    for (const Value operand : OperandsOf(pass)) {
      if (operand != kInput) demands[operand].Add(demand.Through(pass));
    }
  }
  return roots;
}

// A sweep takes over the place of an earlier image of its size that nothing reads any more.
std::size_t PlaceInScratch(const Plan& plan, Schedule& schedule) {
  const auto count = static_cast<int>(schedule.sweeps.size());
  std::vector<int> last_read_in(count);
  for (std::size_t value = 0; value < plan.passes.size(); ++value) {
    for (const Value operand : OperandsOf(plan.passes[value])) {
      if (operand == kInput) continue;
      int& last = last_read_in[schedule.sweep_of[operand]];
      last = std::max(last, schedule.sweep_of[value]);
    }
  }
  const auto bytes_of = [&](int sweep) {
    const std::size_t bytes = schedule.shapes[schedule.sweeps[sweep].passes.back()].bytes();
    return (bytes + sizeof(float) - 1) / sizeof(float) * sizeof(float);
  };
  std::size_t total = 0;
  std::vector<int> holders;
  for (int sweep = 0; sweep + 1 < count; ++sweep) {
    std::size_t& offset = schedule.sweeps[sweep].scratch_offset;
    const auto spent = std::ranges::find_if(holders, [&](int holder) {
      return last_read_in[holder] < sweep && bytes_of(holder) == bytes_of(sweep);
    });
    if (spent != holders.end()) {
      offset = schedule.sweeps[std::exchange(*spent, sweep)].scratch_offset;
    } else {
      holders.push_back(sweep);
      offset = std::exchange(total, total + bytes_of(sweep));
    }
  }
  return total;
}

// Parts of about equal size, so that threads finish together and no sliver is left.
int EvenPart(int whole, int most, int multiple) {
  return std::min(most, PartsOf(PartsOf(whole, PartsOf(whole, most)), multiple) * multiple);
}

}  // namespace

std::vector<Value> OperandsOf(const Pass& pass) {
  const bool reads_second =
      pass.second != pass.source && !std::holds_alternative<Resample>(pass.operation);
  return reads_second ? std::vector{pass.source, pass.second} : std::vector{pass.source};
}

Schedule::Schedule(const Plan& plan, const Shape& input)
    : shapes(plan.Shapes(input)), sweep_of(shapes.size()) {
  const std::vector<Value> roots = FindRoots(plan, shapes);
  for (Value value = 0; value < std::ssize(roots); ++value) {
    if (roots[value] != value) continue;
    sweep_of[value] = static_cast<int>(sweeps.size());
    sweeps.push_back({.largest_tile = LargestTile(plan.passes[value], shapes[value])});
  }
  for (Value value = 0; value < std::ssize(roots); ++value) {
    sweep_of[value] = sweep_of[roots[value]];
    Sweep& sweep = sweeps[sweep_of[value]];
    sweep.passes.push_back(value);
    sweep.least_rows += 2 * (plan.passes[value].Window().height - 1);
  }
  scratch_bytes = PlaceInScratch(plan, *this);
}

std::vector<Tile> Schedule::Tiles(const Sweep& sweep, int wanted) const {
  const Shape& shape = shapes[sweep.passes.back()];
  const int width = EvenPart(shape.width, sweep.largest_tile.width, 64);  // Whole cache lines.
  const int for_all = PartsOf(shape.height, PartsOf(wanted, PartsOf(shape.width, width)));
  const int most_rows = std::min(sweep.largest_tile.height, std::max(for_all, sweep.least_rows));
  const int height = EvenPart(shape.height, most_rows, kRowsAtOnce);
  std::vector<Tile> tiles;
  for (int y = 0; y < shape.height; y += height) {
    for (int x = 0; x < shape.width; x += width) {
      tiles.push_back({x, y, std::min(width, shape.width - x), std::min(height, shape.height - y)});
    }
  }
  return tiles;
}

}  // namespace sluice::cpu
