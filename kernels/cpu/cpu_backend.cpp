#include <algorithm>
#include <format>
#include <thread>
#include <utility>

#include "common/base/cores.h"
#include "kernels/backend.h"
#include "kernels/cpu/simd.h"
#include "kernels/cpu/sweep_runner.h"

namespace sluice {
namespace {

// A huge window, or very many channels, need more. The scratch then stands for it in the budgets.
constexpr std::size_t kUncountedTileBytes = std::size_t{32} << 20;

// Longer than a JPEG takes to code, so that only a slow codec makes a lane share a core.
constexpr std::chrono::milliseconds kLanePatience{15};

// Several for each thread, so that all end at about the same time.
int TilesFor(int helpers) { return helpers == 0 ? 1 : 4 * (helpers + 1); }

// A lane's turn. It may begin without a core, so that brief work is not held up, but work that goes
// on takes turns with whoever waits.
class LaneTurn {
 public:
  explicit LaneTurn(Cores& cores) : cores_(cores), turn_(cores.Take(kLanePatience)) {}

  // Does nothing on a thread that helps the lane.
  void YieldIfDue() {
    if (std::this_thread::get_id() != thread_ || Clock::now() < since_ + kLanePatience) return;
    cores_.Yield(turn_);
    since_ = Clock::now();
  }

 private:
  Cores& cores_;
  Cores::Turn turn_;
  const std::thread::id thread_ = std::this_thread::get_id();
  Clock::time_point since_ = Clock::now();
};

class CpuLane final : public Lane {
 public:
  explicit CpuLane(Cores& cores) : cores_(cores) {}

  BatchOutcome Run(std::span<const Work> batch) override {
    LaneTurn turn(cores_);
    const Clock::time_point start = Clock::now();
    std::vector<cpu::Schedule> schedules;
    std::size_t sweeps = 0;
    for (const Work& work : batch) {
      sweeps = std::max(sweeps, schedules.emplace_back(*work.plan, work.input.shape).sweeps.size());
    }
    for (std::size_t index = 0; index < sweeps; ++index) RunSweep(batch, schedules, index, turn);
    return {std::vector<std::string>(batch.front().plan->steps, "cpu"),
            {{.stage = Stage::kKernel, .start = start, .duration = Clock::now() - start}}};
  }

 private:
  void RunSweep(std::span<const Work> batch, std::span<const cpu::Schedule> schedules,
                std::size_t index, LaneTurn& turn) {
    const int wanted = cpu::PartsOf(TilesFor(cores_.spare()), static_cast<int>(batch.size()));
    cpu::PreparedTaps prepared;
    std::vector<cpu::SweepRunner> runners;
    std::vector<std::pair<std::size_t, cpu::Tile>> tiles;
    for (std::size_t image = 0; image < batch.size(); ++image) {
      const cpu::Schedule& schedule = schedules[image];
      if (index >= schedule.sweeps.size() || batch[image].abandoned()) continue;
      for (const cpu::Tile& tile : schedule.Tiles(schedule.sweeps[index], wanted)) {
        tiles.emplace_back(runners.size(), tile);
      }
      runners.emplace_back(batch[image], schedule, schedule.sweeps[index], prepared);
    }
    cores_.ParallelFor(tiles.size(), [&](std::size_t i) {
      turn.YieldIfDue();
      runners[tiles[i].first].Run(tiles[i].second);
    });
  }

  Cores& cores_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(std::shared_ptr<Cores> cores) : cores_(std::move(cores)) {}

  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] std::string device() const override {
    return std::format("CPU ({} thread{}, {})", cores_->count(), cores_->count() == 1 ? "" : "s",
                       cpu::TargetName());
  }
  [[nodiscard]] std::vector<std::string> implementations() const override {
    return {"auto", "cpu"};
  }
  [[nodiscard]] bool Offers(const std::string& implementation) const override {
    return std::ranges::count(implementations(), implementation) > 0;
  }
  // A second lane fills the threads while the first finishes its last tiles.
  [[nodiscard]] int preferred_lanes() const override { return 2; }

  void Check(const Plan& /*plan*/) const override {}

  [[nodiscard]] std::size_t ScratchBytes(const Plan& plan, const Shape& input) const override {
    const cpu::Schedule schedule(plan, input);
    std::size_t counted = 0;
    for (const cpu::Sweep& sweep : schedule.sweeps) {
      const std::size_t bytes = cpu::SweepRunner::Bytes(plan, schedule, sweep);
      if (bytes <= kUncountedTileBytes) continue;
      const std::size_t tiles = schedule.Tiles(sweep, TilesFor(cores_->count() - 1)).size();
      counted = std::max(counted, bytes * std::min<std::size_t>(cores_->count(), tiles));
    }
    for (std::size_t i = 0; i < plan.passes.size(); ++i) {
      const Pass& pass = plan.passes[i];
      const Shape& source = pass.source == kInput ? input : schedule.shapes[pass.source];
      counted += cpu::WeightBytes(pass, source, schedule.shapes[i]);
    }
    return schedule.scratch_bytes + counted;
  }
  [[nodiscard]] std::unique_ptr<Lane> MakeLane() override {
    return std::make_unique<CpuLane>(*cores_);
  }

 private:
  std::shared_ptr<Cores> cores_;
};

}  // namespace

std::unique_ptr<Backend> MakeCpuBackend(std::shared_ptr<Cores> cores) {
  return std::make_unique<CpuBackend>(std::move(cores));
}

}  // namespace sluice
