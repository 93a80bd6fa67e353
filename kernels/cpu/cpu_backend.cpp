#include <algorithm>
#include <format>
#include <utility>

#include "common/thread_pool.h"
#include "kernels/backend.h"
#include "kernels/cpu/passes.h"
#include "kernels/cpu/simd.h"

namespace sluice {
namespace {

// A huge window, or very many channels, need more. The scratch then stands for it in the budgets.
constexpr std::size_t kUncountedTileBytes = std::size_t{32} << 20;

// Where in an image's scratch each pass but the last writes. One takes over the place of an earlier
// of its size that nothing reads any more.
struct ScratchLayout {
  ScratchLayout(const Plan& plan, const Shape& input) : shapes(plan.Shapes(input)) {
    std::vector<Value> holders;
    for (Value value = 0; value + 1 < std::ssize(shapes); ++value) {
      const auto spent = std::ranges::find_if(holders, [&](Value holder) {
        return plan.passes[holder].last_reader < value &&
               shapes[holder].bytes() == shapes[value].bytes();
      });
      if (spent != holders.end()) {
        offsets.push_back(offsets[std::exchange(*spent, value)]);
      } else {
        holders.push_back(value);
        offsets.push_back(bytes);
        bytes += (shapes[value].bytes() + sizeof(float) - 1) / sizeof(float) * sizeof(float);
      }
    }
  }

  [[nodiscard]] cpu::Operands OperandsOf(const Work& work, Value index) const {
    const auto written = [&](Value value) {
      return value == std::ssize(offsets) ? work.output
                                          : ImageView{work.scratch + offsets[value], shapes[value]};
    };
    const auto read = [&](Value value) { return value == kInput ? work.input : written(value); };
    const Pass& pass = work.plan->passes[index];
    return {read(pass.source), read(pass.second), written(index)};
  }

  std::vector<Shape> shapes;
  std::vector<std::size_t> offsets;
  std::size_t bytes = 0;
};

class CpuLane final : public Lane {
 public:
  explicit CpuLane(ThreadPool& threads) : threads_(threads) {}

  BatchOutcome Run(std::span<const Work> batch) override {
    const Clock::time_point start = Clock::now();
    const Plan& plan = *batch.front().plan;
    std::vector<ScratchLayout> layouts;
    for (const Work& work : batch) layouts.emplace_back(plan, work.input.shape);
    for (Value index = 0; index < std::ssize(plan.passes); ++index) RunPass(batch, layouts, index);
    return {std::vector<std::string>(plan.steps, "cpu"),
            {{.stage = Stage::kKernel, .start = start, .duration = Clock::now() - start}}};
  }

 private:
  void RunPass(std::span<const Work> batch, std::span<const ScratchLayout> layouts, Value index) {
    std::vector<cpu::TileWriter> writers;
    std::vector<std::pair<std::size_t, cpu::Tile>> tiles;
    for (std::size_t image = 0; image < batch.size(); ++image) {
      const Pass& pass = batch[image].plan->passes[index];
      const cpu::Operands operands = layouts[image].OperandsOf(batch[image], index);
      writers.push_back(cpu::PrepareTiles(pass, operands));
      for (const cpu::Tile& tile : cpu::CutIntoTiles(pass, operands.output.shape))
        tiles.emplace_back(image, tile);
    }
    threads_.ParallelFor(tiles.size(), [&](std::size_t i) {
      const auto& [image, tile] = tiles[i];
      if (!batch[image].abandoned()) writers[image](tile);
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
    const ScratchLayout layout(plan, input);
    std::size_t tile = 0;
    for (std::size_t i = 0; i < plan.passes.size(); ++i) {
      tile = std::max(tile, cpu::TileBytes(plan.passes[i], layout.shapes[i]));
    }
    return layout.bytes + (tile > kUncountedTileBytes ? tile * threads_.size() : 0);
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
