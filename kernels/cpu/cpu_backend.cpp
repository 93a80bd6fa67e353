#include "kernels/cpu/cpu_backend.h"

#include <algorithm>
#include <format>
#include <thread>
#include <utility>

#include "kernels/cpu/filter.h"
#include "kernels/cpu/simd.h"
#include "kernels/effort.h"

namespace sluice {
namespace {

// Longer than a JPEG takes to code, so that only a slow codec makes a lane share a core.
constexpr std::chrono::milliseconds kLaneTimeSlice{15};
// On one core, about 10 ms of correlation, and under a second of the bilateral filter.
constexpr double kBatchMultiplyAdds = 5e8;

// A lane's turn. It may begin without a core, so that brief work is not held up, but work that goes
// on takes turns with whoever waits.
class LaneTurn {
 public:
  LaneTurn(Cores& cores, std::span<const Work> batch)
      : cores_(cores), batch_(batch), turn_(cores.Take(kLaneTimeSlice)) {}

  // On the lane's thread, or on one that helps it.
  void YieldIfDue() {
    const auto give_up = [this] {
      batch_.front().on_progress();
      return IsAbandoned(batch_);
    };
    if (std::this_thread::get_id() != thread_) return cores_.YieldAsHelper(kLaneTimeSlice, give_up);
    if (Clock::now() < since_ + kLaneTimeSlice) return;
    batch_.front().on_progress();
    cores_.Yield(turn_, give_up);
    since_ = Clock::now();
  }

 private:
  Cores& cores_;
  std::span<const Work> batch_;
  Cores::Turn turn_;
  const std::thread::id thread_ = std::this_thread::get_id();
  Clock::time_point since_ = Clock::now();
};

class CpuLane final : public Lane {
 public:
  explicit CpuLane(Cores& cores) : cores_(cores) {}

  BatchOutcome Run(std::span<const Work> batch, Backlog /*backlog*/) override {
    LaneTurn turn(cores_, batch);
    const Clock::time_point start = Clock::now();
    cpu::Filter(batch, cores_, [&] { turn.YieldIfDue(); });
    return {std::vector<std::string>(batch.front().plan->steps, "cpu"),
            {{.stage = Stage::kKernel, .start = start, .duration = Clock::now() - start}}};
  }

 private:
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

  [[nodiscard]] WorkingMemory MemoryFor(const Work& work) const override {
    return {.scratch_bytes = cpu::ScratchBytes(*work.plan, work.input.shape, cores_->count())};
  }
  [[nodiscard]] double BatchShare(const Work& work) const override {
    return CpuMultiplyAdds({*work.plan, work.input.shape}) / kBatchMultiplyAdds;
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
