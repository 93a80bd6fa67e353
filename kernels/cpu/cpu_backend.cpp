#include <algorithm>
#include <format>
#include <utility>

#include "common/chain.h"
#include "common/thread_pool.h"
#include "kernels/backend.h"
#include "kernels/cpu/passes.h"
#include "kernels/cpu/simd.h"

namespace sluice {
namespace {

// A large kernel over very many channels needs more. The scratch then stands for it in the budgets.
constexpr std::size_t kUncountedTileBytes = std::size_t{32} << 20;

// Where pass `index` writes: the passes before the last take turns in two halves of the scratch.
ImageView OutputOf(const Work& work, std::size_t index) {
  if (index + 1 == work.plan->passes.size()) return work.output;
  const Shape shape = work.input.shape.WithType(SampleType::kF32);
  return {work.scratch + index % 2 * shape.bytes(), shape};
}

class CpuLane final : public Lane {
 public:
  explicit CpuLane(ThreadPool& threads) : threads_(threads) {}

  BatchOutcome Run(std::span<const Work> batch) override {
    const Clock::time_point start = Clock::now();
    const Plan& plan = *batch.front().plan;
    for (std::size_t index = 0; index < plan.passes.size(); ++index) RunPass(batch, index);
    return {std::vector<std::string>(plan.steps, "cpu"),
            {{.stage = Stage::kKernel, .start = start, .duration = Clock::now() - start}}};
  }

 private:
  void RunPass(std::span<const Work> batch, std::size_t index) {
    std::vector<std::pair<const Work*, cpu::Tile>> tiles;
    for (const Work& work : batch) {
      for (const cpu::Tile& tile : cpu::CutIntoTiles(work.plan->passes[index], work.input.shape)) {
        tiles.emplace_back(&work, tile);
      }
    }
    threads_.ParallelFor(tiles.size(), [&](std::size_t i) {
      const auto& [work, tile] = tiles[i];
      if (work->abandoned()) return;
      const ConstImageView input = index == 0 ? work->input : OutputOf(*work, index - 1);
      cpu::RunPass(work->plan->passes[index], input, OutputOf(*work, index), tile);
    });
  }

  ThreadPool& threads_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] std::string device() const override {
    return std::format("CPU ({} threads, {})", threads_.size(), cpu::TargetName());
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
    std::size_t tile = 0;
    for (const Kernel* kernel : KernelsOf(plan))
      tile = std::max(tile, cpu::TileBytes(*kernel, input));
    const std::size_t between_passes = std::min<std::size_t>(plan.passes.size() - 1, 2);
    return between_passes * input.WithType(SampleType::kF32).bytes() +
           (tile > kUncountedTileBytes ? tile * threads_.size() : 0);
  }
  [[nodiscard]] std::unique_ptr<Lane> MakeLane() override {
    return std::make_unique<CpuLane>(threads_);
  }

 private:
  ThreadPool threads_;
};

}  // namespace

std::unique_ptr<Backend> MakeCpuBackend(int threads) {
  return std::make_unique<CpuBackend>(threads);
}

}  // namespace sluice
