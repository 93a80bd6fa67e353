#include "kernels/cpu/filter.h"

#include <algorithm>
#include <utility>

#include "kernels/cpu/sweep_runner.h"
#include "sluice/status.h"

namespace sluice::cpu {
namespace {

// A huge window, or very many channels, need more. The scratch then stands for it in the budgets.
constexpr std::size_t kUncountedTileBytes = std::size_t{32} << 20;

// Several for each thread, so that all end at about the same time.
int TilesFor(int helpers) { return helpers == 0 ? 1 : 4 * (helpers + 1); }

void RunSweep(std::span<const Work> batch, std::span<const Schedule> schedules, std::size_t index,
              Cores& cores, const std::function<void()>& pause) {
  const int wanted = DivideUp(TilesFor(cores.spare()), static_cast<int>(batch.size()));
  PreparedTaps prepared;
  std::vector<SweepRunner> runners;
  std::vector<std::pair<std::size_t, Rect>> tiles;
  for (std::size_t image = 0; image < batch.size(); ++image) {
    const Schedule& schedule = schedules[image];
    if (index >= schedule.sweeps.size() || batch[image].cancelled()) continue;
    try {
      Checkpoint checkpoint(batch[image], pause);
      runners.emplace_back(batch[image], schedule, schedule.sweeps[index], prepared, checkpoint);
    } catch (const Cancellation&) {
      continue;
    }
    for (const Rect& tile : schedule.sweeps[index].Tiles(wanted)) {
      tiles.emplace_back(runners.size() - 1, tile);
    }
  }
  cores.ParallelFor(
      tiles.size(), [&](std::size_t i) { runners[tiles[i].first].Run(tiles[i].second, pause); },
      pause);
}

}  // namespace

std::size_t ScratchBytes(const Plan& plan, const Shape& input, int threads) {
  const Schedule schedule(plan, input);
  std::size_t counted = 0;
  for (const Sweep& sweep : schedule.sweeps) {
    const std::size_t bytes = SweepRunner::Bytes(schedule, sweep);
    if (bytes <= kUncountedTileBytes) continue;
    const std::size_t tiles = sweep.Tiles(TilesFor(threads - 1)).size();
    counted = std::max(counted, bytes * std::min<std::size_t>(threads, tiles));
  }
  for (Value pass = 0; pass <= plan.result(); ++pass) {
    counted += schedule.sized.CostOf(pass).table_bytes;
  }
  return schedule.scratch_bytes + counted;
}

void Filter(std::span<const Work> batch, Cores& cores, const std::function<void()>& pause) {
  CheckBatch(batch);
  std::vector<Schedule> schedules;
  std::size_t sweeps = 0;
  for (const Work& work : batch) {
    if (work.input.space != MemorySpace::kHost || work.output.space != MemorySpace::kHost) {
      throw Error(Reason::kBadRequest, "the CPU cannot filter an image in device memory");
    }
    const Schedule& schedule = schedules.emplace_back(*work.plan, work.input.shape);
    if (schedule.scratch_bytes > 0 && work.scratch == nullptr) {
      throw Error(Reason::kBadRequest, "this chain needs scratch memory, and was given none");
    }
    sweeps = std::max(sweeps, schedule.sweeps.size());
  }
  for (std::size_t index = 0; index < sweeps; ++index) {
    RunSweep(batch, schedules, index, cores, pause);
  }
}

}  // namespace sluice::cpu
