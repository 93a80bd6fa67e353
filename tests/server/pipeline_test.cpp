#include "server/pipeline/pipeline.h"

#include <gmock/gmock.h>

#include <thread>

#include "kernels/cpu/cpu_backend.h"
#include "tests/server/fake_backend.h"
#include "tests/server/stream.h"

namespace sluice::server {
namespace {

using testing::ElementsAre;

constexpr int kPoolBytes = 1 << 20;

class PipelineTest : public testing::Test {
 protected:
  void TearDown() override { RunLane(); }

  std::vector<Processor> MakeBackends() {
    auto fake = std::make_unique<FakeBackend>();
    backend = fake.get();
    std::vector<Processor> backends;
    backends.push_back({std::move(fake)});
    return backends;
  }

  // What is sent from now on waits in the batcher.
  void OccupyLane() {
    first->Send(std::byte{0});
    ASSERT_TRUE(backend->started.try_acquire_for(kTimeout));
  }
  void RunLane() { backend->allowed.release(1000); }

  [[nodiscard]] std::uint64_t Usage(const std::string& name) const {
    const std::vector<Quantity> usage = pipeline.Describe().usage;
    return std::ranges::find(usage, name, &Quantity::name)->value;
  }

  FakeBackend* backend = nullptr;
  Pipeline pipeline{{MakeBackends()}, std::make_shared<Cores>(1), {.pool_bytes = kPoolBytes}};
  std::shared_ptr<Stream> first = Stream::Open(pipeline);
  std::shared_ptr<Stream> second = Stream::Open(pipeline);
  std::shared_ptr<Stream> third = Stream::Open(pipeline);
};

// Without gRPC, so that ThreadSanitizer sees all of it.
TEST(PipelineThreads, StreamsThatCompeteForMemoryAndLeaveEarlyFreeItAll) {
  std::vector<Processor> cpu;
  const auto cores = std::make_shared<Cores>(2);
  cpu.push_back({MakeCpuBackend(cores)});
  Pipeline pipeline({std::move(cpu)}, cores, {.pool_bytes = kPoolBytes});
  const auto use = [&](std::byte value) {
    for (int round = 0; round < 50; ++round) {
      const auto stream = Stream::Open(pipeline);
      const auto deadline = Clock::now() + kTimeout;
      stream->Begin(kPoolBytes / 5);
      while (round % 3 != 0 && !stream->Ready()) ASSERT_LT(Clock::now(), deadline);
      if (round % 3 != 0) stream->Fill(value);
      if (round % 3 != 2) continue;
      const TaskPtr task = stream->Result();
      EXPECT_EQ(std::ranges::count(task->result.bytes, value), kPoolBytes / 5);
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int thread = 1; thread <= 5; ++thread)
      threads.emplace_back(use, static_cast<std::byte>(thread));
  }
  for (const auto deadline = Clock::now() + kTimeout; !IsIdle(pipeline);) {
    ASSERT_LT(Clock::now(), deadline);
  }
}

TEST_F(PipelineTest, StreamsShareABatchWhenTheLaneIsBusy) {
  OccupyLane();
  second->Send(std::byte{2}, 1);
  third->Send(std::byte{3}, 2);
  RunLane();
  EXPECT_EQ(first->Result()->result.report.batch_size, 1);
  const TaskPtr small = second->Result();
  const TaskPtr large = third->Result();
  EXPECT_EQ(small->result.report.batch_size, 2);
  EXPECT_THAT(small->result.bytes, ElementsAre(std::byte{2}));
  EXPECT_THAT(large->result.bytes, ElementsAre(std::byte{3}, std::byte{3}));
}

TEST_F(PipelineTest, ALaneThatThrowsFailsOnlyThatBatch) {
  OccupyLane();
  second->Send(FakeBackend::kFailsBatch);
  third->Send(std::byte{3});
  RunLane();
  EXPECT_TRUE(first->Result()->result.report.status.ok());
  EXPECT_EQ(second->Result()->result.report.status.reason, Reason::kDeviceFault);
  EXPECT_EQ(third->Result()->result.report.status.reason, Reason::kDeviceFault);
  third->Send(std::byte{3});
  EXPECT_THAT(third->Result()->result.bytes, ElementsAre(std::byte{3}));
}

TEST(PipelineThreads, AnImageWhoseStreamEndsWhileItWaitsForACoreIsFreed) {
  std::vector<Processor> cpu;
  const auto cores = std::make_shared<Cores>(1);
  cpu.push_back({MakeCpuBackend(cores)});
  Pipeline pipeline({std::move(cpu)}, cores, {.pool_bytes = 64 * kMiB});
  const std::string header = "P5 2048 1024 255\n";
  std::vector<std::uint8_t> file(header.begin(), header.end());
  file.resize(file.size() + 2 * kMiB);
  {
    const Cores::Turn other = cores->Take();
    const auto stream = Stream::Open(pipeline);
    ASSERT_TRUE(stream->SendFile(file));
    // Ample time for a codec thread to take it.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  for (const auto deadline = Clock::now() + kTimeout; !IsIdle(pipeline);) {
    ASSERT_LT(Clock::now(), deadline);
  }
}

TEST_F(PipelineTest, AnImageThatALaneRefusesFailsAlone) {
  OccupyLane();
  second->Send(std::byte{2});
  third->Send(FakeBackend::kFailsAlone);
  RunLane();
  EXPECT_THAT(second->Result()->result.bytes, ElementsAre(std::byte{2}));
  EXPECT_EQ(third->Result()->result.report.status.reason, Reason::kBadOption);
}

TEST_F(PipelineTest, TheImagesOfAStreamThatEndedAreFreedAndNotRun) {
  OccupyLane();
  second->Send(std::byte{2});
  ASSERT_TRUE(second->Begin(1000));
  third->Send(std::byte{3});
  first.reset();
  second.reset();
  RunLane();
  EXPECT_EQ(third->Result()->result.report.batch_size, 1);
  EXPECT_EQ(backend->images_run, 2);
  EXPECT_EQ(Usage("pool_bytes"), 0);
}

TEST_F(PipelineTest, AStreamWaitsAtItsQuotaUntilAResultIsTaken) {
  RunLane();
  first->Send(std::byte{1}, kPoolBytes / 4);
  TaskPtr unsent = first->Result();
  EXPECT_FALSE(first->Begin(1));
  EXPECT_TRUE(second->Begin(1));
  unsent.reset();
  EXPECT_TRUE(first->Ready());
}

TEST_F(PipelineTest, AStreamThatEndsGivesUpItsPlaceInLine) {
  ASSERT_TRUE(first->Begin(kPoolBytes / 4));
  ASSERT_TRUE(second->Begin(kPoolBytes / 8));
  const auto behind = Stream::Open(pipeline);
  for (const auto& stream : {third, behind}) stream->Send(std::byte{1});
  ASSERT_FALSE(third->Begin(kPoolBytes / 16 * 3));
  ASSERT_FALSE(behind->Begin(kPoolBytes / 16));
  third.reset();
  EXPECT_TRUE(behind->Ready());
}

TEST_F(PipelineTest, AFewSmallImagesDoNotWaitForAFullPool) {
  ASSERT_TRUE(first->Begin(kPoolBytes / 4));
  ASSERT_TRUE(second->Begin(kPoolBytes / 4));
  constexpr int kHalfTheOverdraft = kPoolBytes / 512;
  third->Send(std::byte{0}, kPoolBytes / 8);  // A stream's only image may be of any size.
  third->Send(std::byte{1}, kHalfTheOverdraft);
  third->Send(std::byte{2}, kHalfTheOverdraft);
  EXPECT_EQ(Usage("large_bytes"), kPoolBytes / 4 + 4 * kHalfTheOverdraft);
  EXPECT_FALSE(third->Begin(1));
}

TEST(PipelineMemory, ASmallImagePassesAFullPoolAndAFullBudgetForLargeImages) {
  std::vector<Processor> processors;
  processors.push_back({MakeCpuBackend(std::make_shared<Cores>(1))});
  Pipeline pipeline({std::move(processors)}, std::make_shared<Cores>(1),
                    {.pool_bytes = kMiB, .large_bytes = kMiB});
  std::vector<std::shared_ptr<Stream>> holders;
  for (const int width : {kMiB / 4, kMiB / 4, kMiB / 2}) {
    ASSERT_TRUE(holders.emplace_back(Stream::Open(pipeline))->Begin(width));
  }
  const auto small = Stream::Open(pipeline);
  small->Send(std::byte{9}, 64);
  EXPECT_EQ(std::ranges::count(small->Result()->result.bytes, std::byte{9}), 64);
}

TEST_F(PipelineTest, AnImagePastHalfThePoolLeavesThePoolToOthers) {
  ASSERT_TRUE(first->Begin(kPoolBytes));
  EXPECT_EQ(Usage("pool_bytes"), 0);
  EXPECT_EQ(Usage("large_bytes"), 2 * kPoolBytes);
}

TEST_F(PipelineTest, AnImagesOwnTapsCountAgainstTheQuota) {
  const Taps taps{256, 256, std::vector<float>(kPoolBytes / 4 / sizeof(float))};
  const RecipeOverride recipe{.steps = std::vector<Step>{{"kernel", taps}}};
  ASSERT_TRUE(first->Begin(1, recipe));
  first->Fill(std::byte{1});
  EXPECT_FALSE(first->Begin(1, recipe));
}

TEST_F(PipelineTest, FailedImagesCannotPileUp) {
  int admitted = 0;
  while (admitted < 1000 && first->Begin(0)) ++admitted;
  EXPECT_EQ(admitted, 256);
  EXPECT_EQ(first->Result()->result.report.status.reason, Reason::kBadRequest);
}

}  // namespace
}  // namespace sluice::server
