#include "common/blocks/holdings.h"

#include <format>
#include <numeric>

#include "common/base/fields.h"
#include "common/blocks/block.h"
#include "common/plan/border.h"
#include "sluice/status.h"

namespace sluice {
namespace {

bool Gathers(const Pass& pass) {
  return std::holds_alternative<Crop>(pass.operation) ||
         std::holds_alternative<Remap>(pass.operation);
}

// A block that lies wholly on a canvas still holds a pixel, as no image is empty.
Selection SourcesOfPlaces(const std::vector<int>& sources, const Selection& written) {
  Selection read;
  for (int i = 0; i < written.count; ++i) {
    if (const int source = sources[written.PlaceOf(i)]; source != kOutside)
      read = read.With(Interval{source, 1});
  }
  return read.empty() ? Selection{.count = 1} : read;
}

}  // namespace

void CheckCanRunInBlocks(const SizedPlan& sized) {
  for (Value value = kInput; value <= sized.plan().result(); ++value) {
    const Shape& shape = sized.ShapeOf(value);
    if (std::max({shape.width, shape.height, shape.depth}) > Block::kLongestSide) {
      throw Error(Reason::kTooLarge,
                  std::format("{} is past the limit of {} pixels a side for blocks",
                              SizeText(WholeImage(shape)), Block::kLongestSide));
    }
    if (value != kInput && IsMeasure(sized.plan().passes[value].operation) && shape.depth > 1) {
      throw Error(Reason::kBadStep,
                  "a step that measures each plane cannot run on a volume in blocks; filter the "
                  "planes as a stack of images",
                  fields::kSteps);
    }
  }
}

Value GoalOf(const Plan& plan, std::size_t tables) {
  for (const Pass& pass : plan.passes) {
    if (IsMeasure(pass.operation) && tables-- == 0) return pass.input;
  }
  return plan.result();
}

Holdings::Holdings(const SizedPlan& sized, Value goal, const Rect& part, int iterations)
    : sized_(sized), iterations_(iterations), moves_(1), needs_(goal + 2) {
  const std::vector<Pass>& passes = sized.plan().passes;
  for (Value pass = 0; pass <= goal; ++pass) {
    std::array moves = moves_[passes[pass].input - kInput];
    for (const Axis axis : kAxes)
      moves.at(static_cast<int>(axis)) += Moves(passes[pass], axis) ? 1 : 0;
    moves_.push_back(moves);
  }
  held_.resize(moves_.size());
  Selections wanted{};
  for (const Axis axis : kAxes) wanted.Along(axis) = Selection{}.With(part.Along(axis));
  Need(goal, wanted);
  // A pass that moves an axis must write all that is held along it, which a later round may widen.
  for (std::vector<Selections> before; before != held_;) {
    before = held_;
    for (Value value = goal; value >= 0; --value) {
      const Pass& pass = passes[value];
      if (IsMeasure(pass.operation) || needs_[value - kInput].front().empty()) continue;
      Selections written = needs_[value - kInput];
      for (const Axis axis : kAxes) {
        if (Moves(pass, axis)) written.Along(axis) = Of(value).Along(axis);
      }
      const Selections read = ReadBy(value, written);
      Need(pass.input, read);
      if (pass.traits().second_input == Traits::SecondInput::kPixels) Need(pass.second_input, read);
    }
  }
}

Selections Holdings::Of(Value value) const {
  Selections held{};
  for (int axis = 0; axis < 3; ++axis)
    held.at(axis) = held_[moves_[value - kInput].at(axis)].at(axis);
  return held;
}

bool Holdings::Moves(const Pass& pass, Axis axis) {
  if (pass.aspect == Aspect::kDepth) return axis == Axis::kZ && !pass.Window();
  if (const auto* resample = std::get_if<Resample>(&pass.operation)) return axis == resample->axis;
  return axis != Axis::kZ && Gathers(pass);
}

PixelSources Holdings::SourcesOf(Value pass) const {
  const Operation& operation = sized_.plan().passes[pass].operation;
  const Shape input = sized_.OutlinesOf(pass).input;
  if (const auto* remap = std::get_if<Remap>(&operation)) return remap->SourcesIn(input);
  const Rect kept = std::get<Crop>(operation).Source(input);
  PixelSources sources{std::vector<int>(kept.width), std::vector<int>(kept.height)};
  std::iota(sources.across.begin(), sources.across.end(), kept.x);
  std::iota(sources.down.begin(), sources.down.end(), kept.y);
  return sources;
}

Resampling Holdings::LineOf(Value pass) const {
  return std::get<Resample>(sized_.plan().passes[pass].operation).Between(sized_.OutlinesOf(pass));
}

Selections Holdings::ReadBy(Value pass, const Selections& written) const {
  const Pass& reader = sized_.plan().passes[pass];
  Selections read = written;
  if (iterations_ > 0 && reader.iterations_left > iterations_) return read;
  if (!Gathers(reader)) {
    for (const Axis axis : kAxes) read.Along(axis) = UnderWindows(pass, axis, written.Along(axis));
    return read;
  }
  const PixelSources sources = SourcesOf(pass);
  const Axis down = reader.aspect == Aspect::kDepth ? Axis::kZ : Axis::kY;
  read.Along(down) = SourcesOfPlaces(sources.down, written.Along(down));
  if (down == Axis::kY)
    read.Along(Axis::kX) = SourcesOfPlaces(sources.across, written.Along(Axis::kX));
  if (sources.exchanges_sides) std::swap(read.Along(Axis::kX), read.Along(Axis::kY));
  return read;
}

Selection Holdings::UnderWindows(Value pass, Axis axis, const Selection& written) const {
  const Pass& reader = sized_.plan().passes[pass];
  const int size = WholeImage(sized_.ShapeOf(reader.input)).Along(axis).count;
  const std::optional<Rect> window = reader.Window();
  Selection read;
  for (const Interval part : written.intervals()) {
    if (part.count == 0) continue;
    const Rect whole = WholeImage(sized_.ShapeOf(pass));
    const Interval hull = sized_.Reads(pass, whole.With(axis, part), reader.input).Along(axis);
    if (!window || hull.count < size) {
      read = read.With(hull);
      continue;
    }
    // A window that wraps asks for the whole axis, but reads only its two ends.
    const int first = part.first + window->Along(axis).first;
    const int end = part.end() + window->Along(axis).end() - 1;
    const auto add = [&](int from, int to) {
      read = read.With(Interval{std::max(from, 0), std::min(to, size) - std::max(from, 0)});
    };
    add(first, end);
    add(first + size, size);
    add(0, end - size);
  }
  return read;
}

void Holdings::Need(Value value, const Selections& more) {
  for (int axis = 0; axis < 3; ++axis) {
    Selection& need = needs_[value - kInput].at(axis);
    Selection& held = held_[moves_[value - kInput].at(axis)].at(axis);
    need = need.With(more.at(axis));
    held = held.With(need);
  }
}

}  // namespace sluice
