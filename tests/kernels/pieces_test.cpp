// How long work is cut and paced, and how a batch's images are cancelled one by one.

#include <gmock/gmock.h>

#include <atomic>
#include <future>

#include "kernels/cpu/schedule.h"
#include "kernels/cuda/batch.h"
#include "kernels/cuda/pacer.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {
namespace {

cuda::DeviceBatch BatchOfBlocks(int tiles, int channels) {
  cuda::DeviceBatch batch;
  batch.end_tile = tiles;
  batch.end_channel = channels;
  batch.tile_outputs = 4096;
  return batch;
}

int CountPieces(const cuda::DeviceBatch& batch, double instructions,
                const cuda::DeviceAttributes& device) {
  int pieces = 0;
  cuda::ForEachPiece(batch, instructions, device, [&](const auto& /*piece*/) { ++pieces; });
  return pieces;
}

TEST(Pieces, HoldEveryBlockOnceAndStayWithinTheirLoad) {
  const cuda::DeviceAttributes device;
  for (const auto& [tiles, channels] : {std::pair(1, 1), {1000, 3}, {3, 4096}, {100'001, 1}}) {
    for (const double instructions : {200.0, 1e4, 1e5, 1e9}) {
      const double most = std::max(cuda::PieceLoad(device), 4096 * instructions);
      std::vector<int> visits(static_cast<std::size_t>(tiles) * channels);
      const auto visit = [&](const cuda::DeviceBatch& piece) {
        EXPECT_LE(cuda::LoadOf(piece, instructions, device), most);
        for (int tile = piece.first_tile; tile < piece.end_tile; ++tile) {
          for (int c = piece.first_channel; c < piece.end_channel; ++c) {
            ++visits.at(tile * channels + c);
          }
        }
      };
      cuda::ForEachPiece(BatchOfBlocks(tiles, channels), instructions, device, visit);
      EXPECT_EQ(std::ranges::count(visits, 1), visits.size());
    }
  }
}

TEST(Pieces, AreFewerOnALargeCardAndMoreUnderAWatchdog) {
  const cuda::DeviceBatch frame = BatchOfBlocks(15 * 34, 3);  // 1080p.
  EXPECT_EQ(CountPieces(frame, cuda::kLightOutput + 21 * 21, {}), 1);
  EXPECT_EQ(CountPieces(frame, 1e5, {.multiprocessors = 132, .watchdog = false}), 2);
  EXPECT_EQ(CountPieces(frame, 1e5, {.multiprocessors = 14, .watchdog = false}), 13);
  EXPECT_EQ(CountPieces(frame, 1e5, {.multiprocessors = 14, .watchdog = true}), 29);
}

TEST(Pacer, WaitsAfterEachPieceAndThenAsksWhetherToGoOn) {
  bool cancelled = false;
  int waits = 0;
  int reports = 0;
  const Work work{.cancelled = [&] { return cancelled; }, .on_progress = [&] { ++reports; }};
  const cuda::DeviceAttributes device;
  cuda::Pacer pacer(device, {&work, 1}, [&] { ++waits; });
  for (int launch = 0; launch < 9; ++launch) pacer.Admit(0.3 * cuda::PieceLoad(device));
  EXPECT_EQ(waits, 2);
  EXPECT_EQ(reports, 2);
  cancelled = true;
  EXPECT_THROW(pacer.Admit(0.3 * cuda::PieceLoad(device)), cuda::Abandoned);
}

TEST(Pacer, LongWorkTakesTurnsAndMayLeaveTheLineButBriefWorkDoesNotWait) {
  const cuda::DeviceAttributes device;
  cuda::PieceQueue queue;
  std::atomic<bool> cancelled = false;
  const Work lasting;
  const Work leaving{.cancelled = [&] { return cancelled.load(); }};
  const auto run = [&](const Work& work, int pieces) {
    return std::async(std::launch::async, [&, pieces] {
      cuda::Pacer pacer(device, {&work, 1}, [] {}, &queue);
      for (int piece = 0; piece < pieces; ++piece) pacer.Admit(cuda::PieceLoad(device));
    });
  };
  ASSERT_TRUE(queue.Enter(&device, [] { return true; }));
  auto first = run(leaving, 2);
  auto second = run(lasting, 2);
  run(lasting, 1).get();
  EXPECT_EQ(first.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  cancelled = true;
  EXPECT_THROW(first.get(), cuda::Abandoned);
  EXPECT_EQ(second.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  queue.Leave(&device);
  second.get();
}

TEST(CpuTiles, AreSmallUnderALargeBilateralWindow) {
  const auto plan = Chain({{"bilateral:sigma=300"}}, {}).PlanFor({});
  const cpu::Schedule schedule(*plan, {1000, 1000});
  EXPECT_GT(schedule.sweeps.front().Tiles(1).size(), 1000);
}

class MixedBatches : public ImplementationTest {};

TEST_P(MixedBatches, ACancelledImageGetsNoPixelsAndTheOthersAreWhole) {
  const Task task{Noise({200, 150, 3}), {{"median"}, {"gaussian:sigma=9"}}};
  const Image expected = Run({task}).front();
  const auto plan = PlanOf(task);
  std::vector<Image> outputs(3, Image(task.input.shape));
  std::vector<std::vector<std::byte>> scratch;
  std::vector<Work> batch;
  for (Image& output : outputs) {
    Work& work = batch.emplace_back(plan.get(), task.input.view(), output.view());
    work.scratch = scratch.emplace_back(backend_->MemoryFor(work).scratch_bytes).data();
  }
  const auto lane = backend_->MakeLane();
  lane->Run(batch, Backlog::kNone);  // Leaves its results in the lane's memory.
  for (Image& output : outputs) std::ranges::fill(output.bytes, std::byte{0});
  batch[1].cancelled = [] { return true; };
  lane->Run(batch, Backlog::kNone);
  EXPECT_TRUE(outputs[0].bytes == expected.bytes && outputs[2].bytes == expected.bytes);
  EXPECT_EQ(std::ranges::count(outputs[1].bytes, std::byte{0}), outputs[1].bytes.size());
}

TEST_P(MixedBatches, OnlyBriefImagesFitInOne) {
  const auto share = [&](const char* step, const Shape& shape) {
    const auto plan = PlanOf({Image({1, 1, shape.channels}), {{step}}});
    return backend_->BatchShare({plan.get(), {.shape = shape}, {.shape = shape}});
  };
  EXPECT_LT(share("gaussian:sigma=2", {1920, 1080, 3}), 0.5);
  EXPECT_GT(share("bilateral:sigma=300", {1000, 1000}), 1);
  for (const Shape& thin : {Shape{1, 100'000}, Shape{100'000, 1}}) {
    EXPECT_GT(share("disk:radius=300", thin), 6 * share("disk:radius=300", {400, 250}));
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, MixedBatches, ::testing::Values("auto", "cpu"), TestName);

}  // namespace
}  // namespace sluice::testing
