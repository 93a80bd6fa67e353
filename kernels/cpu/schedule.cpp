#include "kernels/cpu/schedule.h"

#include <algorithm>
#include <array>
#include <optional>

#include "common/base/samples.h"
#include "kernels/buffer_layout.h"
#include "kernels/cpu/dispatch.h"
#include "kernels/cpu/linear/simd_sums.h"

namespace sluice::cpu {
namespace {

// Neighbouring tiles both work out the halo between them. Past this many times a tile's area, that
// costs more than a trip through memory.
constexpr double kMostAreaWithHalo = 1.5;

// A shrink reads many times its tile. A pass of tones before it, and its own pass down the columns,
// are so light that a trip through memory would double their cost, so they may write this much for
// a tile.
constexpr std::size_t kMostBytesBeforeShrink = 8 << 20;

constexpr Value kSeveralSweeps = -2;

// What the one sweep that reads an image needs of it, for three of the sweep's tiles. Those in the
// corners are there because a border may bring them pixels from afar.
struct Demand {
  Value root = kSeveralSweeps;  // The sweep's last pass.
  Rect tile;
  std::array<Rect, 3> needs;  // For the middle tile, the first and the last.
};

Demand OwnTiles(const SizedPlan& sized, Value pass) {
  const Shape shape = sized.OutputOf(pass);
  const Rect tile = TilingOfPass(sized, pass).largest;
  const Rect last{shape.width - tile.width, shape.height - tile.height, tile.width, tile.height};
  return {pass, tile, {InMiddle(tile, shape), tile, last}};
}

bool IsTones(const SizedPlan& sized, Value value) {
  return value != kInput && std::holds_alternative<Tones>(sized.plan().passes[value].operation);
}

bool IsResampleDown(const SizedPlan& sized, Value pass) {
  const auto* resample = std::get_if<Resample>(&sized.plan().passes[pass].operation);
  return resample != nullptr && resample->axis == Axis::kY;
}

// Tones before this pass write far more than it does, so it is they that must stay in the cache.
bool LeavesRoomForTones(const SizedPlan& sized, Value pass, const Demand& demand) {
  const Value input = sized.plan().passes[pass].input;
  return !IsTones(sized, input) || std::ranges::all_of(demand.needs, [&](const Rect& need) {
    return sized.InputRect(pass, need).area() *
               static_cast<double>(PixelBytes(sized.ShapeOf(input))) <=
           kMostBytesBeforeShrink;
  });
}

// Whether a pass can write just what each tile of its readers needs: that must stay in the cache,
// and little of it, or of what it reads, may be needed twice.
bool CanJoin(const SizedPlan& sized, Value pass, const Demand& demand) {
  if (demand.root == kSeveralSweeps || !TilingOfPass(sized, pass).takes_any_tile) return false;
  const Aspect aspect = sized.plan().passes[pass].aspect;
  if (aspect == Aspect::kVolume || aspect != sized.plan().passes[demand.root].aspect) return false;
  const double tiles = WholeImage(sized.OutputOf(demand.root)).area() / demand.tile.area();
  const auto share = [&](const Shape& image) { return WholeImage(image).area() / tiles; };
  double cached = kMostAreaWithHalo * demand.tile.area();
  if (IsTones(sized, pass) ||
      (IsResampleDown(sized, pass) && LeavesRoomForTones(sized, pass, demand))) {
    cached = std::max(cached, 1.0 * kMostBytesBeforeShrink /
                                  static_cast<double>(PixelBytes(sized.ShapeOf(pass))));
  }
  const double most = std::min(cached, kMostAreaWithHalo * share(sized.OutputOf(pass)));
  return std::ranges::all_of(demand.needs, [&](const Rect& need) { return need.area() <= most; }) &&
         sized.InputRect(pass, demand.needs.front()).area() <=
             kMostAreaWithHalo * share(sized.InputsOf(pass).input);
}

// For each pass, the last pass of its sweep. Going backwards, a pass joins its readers where it
// can.
std::vector<Value> FindRoots(const SizedPlan& sized) {
  const Plan& plan = sized.plan();
  std::vector<Value> roots(plan.passes.size());
  std::vector<std::optional<Demand>> demands(plan.passes.size());
  for (Value pass = plan.result(); pass >= 0; --pass) {
    Demand demand = demands[pass].value_or(Demand{});
    if (!CanJoin(sized, pass, demand)) demand = OwnTiles(sized, pass);
    roots[pass] = demand.root;
    for (Rect& need : demand.needs) need = sized.InputRect(pass, need);
    for (const Value input : plan.passes[pass].PixelInputs()) {
      if (input == kInput) continue;
      Demand all = demands[input].value_or(demand);
      if (all.root != demand.root) all.root = kSeveralSweeps;
      std::ranges::transform(all.needs, demand.needs, all.needs.begin(), Hull);
      demands[input] = all;
    }
  }
  return roots;
}

// The rows of its output by which a pass's input reaches beyond a tile.
int HaloRows(const SizedPlan& sized, Value pass) {
  const Shape output = sized.OutputOf(pass);
  const double rows = sized.InputRect(pass, InMiddle({0, 0, 1, 1}, output)).height;
  return std::max(0,
                  static_cast<int>(rows * output.height / sized.InputsOf(pass).input.height) - 1);
}

std::size_t PlaceInScratch(Schedule& schedule) {
  const Plan& plan = schedule.sized.plan();
  std::vector<Intermediate> images;
  for (int sweep = 0; sweep + 1 < std::ssize(schedule.sweeps); ++sweep) {
    const Shape& shape = schedule.sized.ShapeOf(schedule.sweeps[sweep].passes.back());
    images.push_back({.bytes = RoundUp(shape.bytes(), sizeof(double)), .written_in = sweep});
  }
  for (Value pass = 0; pass <= plan.result(); ++pass) {
    for (const Value input : plan.passes[pass].PixelInputs()) {
      if (input == kInput || schedule.sweep_of[input] == std::ssize(images)) continue;
      int& last = images[schedule.sweep_of[input]].last_read_in;
      last = std::max(last, schedule.sweep_of[pass]);
    }
  }
  const BufferLayout layout(images);
  for (std::size_t i = 0; i < images.size(); ++i)
    schedule.sweeps[i].scratch_offset = layout.offsets[i];
  return layout.bytes;
}

// Whole slices, where the pass sees them as something else.
Rect AsSeen(const SizedPlan& sized, Value pass, const Rect& part) {
  const Aspect aspect = sized.plan().passes[pass].aspect;
  if (aspect == Aspect::kSlices || aspect == Aspect::kVolume) return part;
  const int rows = aspect == Aspect::kRows ? sized.ShapeOf(pass).height : 1;
  return {0, part.z * rows, sized.OutputOf(pass).width, part.depth * rows};
}

// Parts of about equal size, so that threads finish together and no sliver is left.
int EvenPart(int whole, int most, int multiple) {
  return std::min(most, RoundUp(DivideUp(whole, DivideUp(whole, most)), multiple));
}

}  // namespace

Schedule::Schedule(const Plan& plan, const Shape& input)
    : sized(plan, input), sweep_of(plan.passes.size()) {
  const std::vector<Value> roots = FindRoots(sized);
  const std::vector<Rect> needs = sized.Needs(WholeImage(sized.output()));
  for (Value pass = 0; pass <= plan.result(); ++pass) {
    if (roots[pass] != pass) continue;
    sweep_of[pass] = static_cast<int>(sweeps.size());
    const Tiling tiling = TilingOfPass(sized, pass);
    Sweep& sweep = sweeps.emplace_back(Sweep{.aspect = plan.passes[pass].aspect,
                                             .needed = AsSeen(sized, pass, needs[pass - kInput]),
                                             .largest_tile = tiling.largest});
    sweep.least_rows = std::max(sweep.least_rows, tiling.least_rows);
  }
  for (Value pass = 0; pass <= plan.result(); ++pass) {
    sweep_of[pass] = sweep_of[roots[pass]];
    Sweep& sweep = sweeps[sweep_of[pass]];
    sweep.passes.push_back(pass);
    sweep.least_rows =
        std::min(sweep.largest_tile.height, sweep.least_rows + 2 * HaloRows(sized, pass));
  }
  scratch_bytes = PlaceInScratch(*this);
}

std::vector<Rect> Sweep::Tiles(int wanted) const {
  const int width = EvenPart(needed.width, largest_tile.width, 64);  // Whole cache lines.
  const int depth = EvenPart(needed.depth, largest_tile.depth, 1);
  const int in_layer = DivideUp(wanted, DivideUp(needed.depth, depth));
  const int for_all = DivideUp(needed.height, DivideUp(in_layer, DivideUp(needed.width, width)));
  const int most_rows = std::min(largest_tile.height, std::max(for_all, least_rows));
  const int height = EvenPart(needed.height, most_rows, kRowsAtOnce);
  std::vector<Rect> tiles;
  for (int z = 0; z < needed.depth; z += depth) {
    for (int y = 0; y < needed.height; y += height) {
      for (int x = 0; x < needed.width; x += width) {
        tiles.push_back({needed.x + x, needed.y + y, std::min(width, needed.width - x),
                         std::min(height, needed.height - y), needed.z + z,
                         std::min(depth, needed.depth - z)});
      }
    }
  }
  return tiles;
}

}  // namespace sluice::cpu
