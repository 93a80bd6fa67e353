#include "kernels/cpu/sweep_runner.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace sluice::cpu {
namespace {

constexpr std::size_t kStepsForPass = 2000;  // To set it up. A sweep may have thousands.

// What each pass of a sweep must write, for the last to write `tile`.
std::map<Value, Rect> Needs(const SizedPlan& sized, const Sweep& sweep, const Rect& tile) {
  std::map<Value, Rect> needs{{sweep.passes.back(), tile}};
  for (const Value value : std::views::reverse(sweep.passes)) {
    for (const Value operand : sized.plan().passes[value].PixelInputs()) {
      if (!std::ranges::binary_search(sweep.passes, operand)) continue;
      const Rect read = sized.InputRect(value, needs.at(value));
      Rect& need = needs.try_emplace(operand, read).first->second;
      need = Hull(need, read);
    }
  }
  return needs;
}

}  // namespace

SweepRunner::SweepRunner(const Work& work, const Schedule& schedule, const Sweep& sweep,
                         PreparedTaps& prepared, Checkpoint& checkpoint)
    : work_(work), schedule_(schedule), sweep_(sweep) {
  for (const Value pass : sweep.passes) {
    writers_.push_back(PreparePass(schedule.sized, pass, prepared, checkpoint));
  }
}

// As the sweep's passes see it.
template <class Byte>
Part<Byte> SweepRunner::Seen(const Part<Byte>& whole, const Rect& tile) const {
  if (!work_.plan->volume) return whole;
  if (sweep_.aspect == Aspect::kSlices) return whole.Slice(tile.z);
  return {whole.data, SeenAs(sweep_.aspect, whole.shape)};
}

Target SweepRunner::Stored(Value value) const {
  const Sweep& sweep = schedule_.sweeps[schedule_.sweep_of[value]];
  if (&sweep == &schedule_.sweeps.back()) {
    return {
        .data = work_.output.data, .shape = work_.output.shape, .stride = work_.output.stride()};
  }
  return {work_.scratch + sweep.scratch_offset, schedule_.sized.ShapeOf(value)};
}

void SweepRunner::Run(const Rect& tile, const std::function<void()>& pause) const {
  if (work_.cancelled()) return;
  try {
    Checkpoint checkpoint(work_, pause);
    pause();
    Write(tile, checkpoint);
  } catch (const Cancellation&) {  // NOLINT(bugprone-empty-catch): the batch's other images go on
  }
}

void SweepRunner::Write(const Rect& tile, Checkpoint& checkpoint) const {
  const Plan& plan = *work_.plan;
  std::map<Value, OwnedPart> pieces;  // Each pass's output, as far as the tile needs it.
  const auto written = [&](Value value) {
    return pieces.contains(value) ? pieces.at(value).part : Seen(Stored(value), tile);
  };
  const auto read = [&](Value value) -> Source {
    if (value == kInput) {
      const ConstImageView& input = work_.input;
      return {Seen<const std::byte>(
                  {.data = input.data, .shape = input.shape, .stride = input.stride()}, tile),
              checkpoint};
    }
    return AsSource(written(value), checkpoint);
  };
  auto writer = writers_.begin();
  for (const auto& [value, need] : Needs(schedule_.sized, sweep_, tile)) {
    checkpoint.Spend(kStepsForPass);
    if (value != sweep_.passes.back())
      pieces.try_emplace(value, schedule_.sized.OutputOf(value), need);
    const std::vector<Value> operands = plan.passes[value].PixelInputs();
    (*writer++)({read(operands.front()), read(operands.back()), written(value)}, need);
    std::erase_if(pieces,
                  [&](const auto& it) { return plan.passes[it.first].last_reader <= value; });
  }
}

std::size_t SweepRunner::Bytes(const Schedule& schedule, const Sweep& sweep) {
  const SizedPlan& sized = schedule.sized;
  const Plan& plan = sized.plan();
  const Rect middle = InMiddle(sweep.largest_tile, sized.OutputOf(sweep.passes.back()));
  std::size_t most = 0;
  std::map<Value, std::size_t> pieces;
  for (const auto& [value, need] : Needs(sized, sweep, middle)) {
    if (value != sweep.passes.back()) pieces[value] = BytesOf(need, sized.ShapeOf(value));
    std::size_t bytes = TilingOfPass(sized, value).bytes(need);
    for (const std::size_t piece : std::views::values(pieces)) bytes += piece;
    most = std::max(most, bytes);
    std::erase_if(pieces,
                  [&](const auto& it) { return plan.passes[it.first].last_reader <= value; });
  }
  return most;
}

}  // namespace sluice::cpu
