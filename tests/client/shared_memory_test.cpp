#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <random>
#include <set>
#include <thread>

#include "client/shared_memory/result_size_estimator.h"
#include "client/shared_memory/shared_region.h"
#include "kernels/cpu/cpu_backend.h"
#include "server/rpc/rpc_server.h"
#include "sluice/client.h"
#include "tests/client/fake_server.h"
#include "tests/client/next_of.h"

namespace sluice {
namespace {

using server::kMiB;
using testing::HasSubstr;

constexpr Shape kShape{64, 32, 2};

std::string SocketAddress() { return std::format("unix:/tmp/sluice-sharing-test-{}", getpid()); }

// The real server, in this process.
class RealServer {
 public:
  explicit RealServer(std::size_t shared_bytes = 4 * kMiB)
      : pipeline_({Processors()}, std::make_shared<Cores>(1), {.pool_bytes = 16 * kMiB}),
        rpc_(pipeline_, {.listen = {SocketAddress()}, .shared_bytes = shared_bytes}) {}

 private:
  static std::vector<server::Processor> Processors() {
    std::vector<server::Processor> processors;
    processors.push_back({MakeCpuBackend(std::make_shared<Cores>(1))});
    return processors;
  }

  server::Pipeline pipeline_;
  server::RpcServer rpc_;
};

Job Start(const JobOptions& options = {.shared_bytes = kMiB},
          const std::string& address = SocketAddress()) {
  return Client({.address = address}).Start({.steps = {{.text = "identity"}}}, options);
}

std::vector<std::byte> Noise(std::uint64_t seed, std::size_t size = kShape.bytes()) {
  std::vector<std::byte> bytes(size);
  std::ranges::generate(
      bytes, [random = std::mt19937(seed)]() mutable { return static_cast<std::byte>(random()); });
  return bytes;
}

Input RawImage(std::uint64_t id) { return {.id = id, .bytes = Bytes(Noise(id)), .raw = kShape}; }

Bytes Allocated(Job& job, const std::vector<std::byte>& content) {
  const Buffer buffer = job.Allocate(content.size());
  std::ranges::copy(content, buffer.data().begin());
  return buffer.bytes();
}

Result Filter(Job& job, Input input) {
  job.Submit(std::move(input));
  return NextOf(job);
}

RecipeOverride As(Format format) { return {.encoding = Encoding{.format = format}}; }

TEST(SharedMemoryTest, OneBufferServesManyImagesAndResultsOutliveTheJob) {
  const RealServer server;
  std::vector<Result> results;
  {
    Job job = Start();
    const Bytes pixels = Allocated(job, Noise(1));
    for (int i = 0; i < 50; ++i) job.Submit({.bytes = pixels, .raw = kShape});
    std::generate_n(std::back_inserter(results), 50, [&] { return NextOf(job); });
  }
  for (const Result& result : results) {
    EXPECT_TRUE(result.shared);
    EXPECT_EQ(result.bytes.ToVector(), Noise(1));
  }
}

TEST(SharedMemoryTest, ASmallRegionIsReusedWithoutMixingImages) {
  const RealServer server;
  Job job = Start({.shared_bytes = 8 * kShape.bytes()});
  const std::jthread submitter([&] {
    for (int id = 0; id < 500; ++id) {
      job.Submit({.id = static_cast<std::uint64_t>(id),
                  .bytes = id % 2 == 0 ? Bytes(Noise(id)) : Allocated(job, Noise(id)),
                  .raw = kShape});
    }
    job.Close();
  });
  int shared = 0;
  while (const std::optional<Result> result = job.Next()) {
    EXPECT_TRUE(result->bytes.ToVector() == Noise(result->report.id)) << result->report.id;
    shared += result->shared ? 1 : 0;
  }
  EXPECT_GT(shared, 8);  // More than it holds at once.
}

TEST(SharedMemoryTest, ResultsThatAreKeptSendLaterOnesOverTheSocket) {
  const RealServer server;
  Job job = Start({.shared_bytes = 4 * kShape.bytes()});
  std::vector<Result> kept(8);
  for (int id = 0; id < 8; ++id) kept[id] = Filter(job, RawImage(id));
  for (int id = 0; id < 8; ++id) {
    EXPECT_EQ(kept[id].bytes.ToVector(), Noise(id));
    EXPECT_EQ(kept[id].shared, id < 3) << id;
  }
  kept.clear();
  EXPECT_TRUE(Filter(job, RawImage(0)).shared);
}

TEST(SharedMemoryTest, TheResultBufferGrowsAfterAResultThatDidNotFit) {
  const RealServer server;
  Job job = Start();
  const std::vector<std::byte> flat(256 * 256, std::byte{7});
  const Result file =
      Filter(job, {.bytes = Bytes(flat), .raw = Shape{256, 256}, .recipe = As(Format::kPng)});
  EXPECT_TRUE(file.shared);
  for (const bool fits : {false, true}) {
    const Result pixels = Filter(job, {.bytes = file.bytes, .recipe = As(Format::kRaw)});
    EXPECT_EQ(pixels.shared, fits);
    EXPECT_TRUE(pixels.bytes.ToVector() == flat);
  }
}

TEST(SharedMemoryTest, BadImagesFailAloneAndFreeTheirResultBuffers) {
  const RealServer server;
  Job job = Start({.shared_bytes = 8 * kShape.bytes()});
  for (int id = 0; id < 10; ++id) {
    EXPECT_EQ(Filter(job, {.bytes = Bytes(Noise(id))}).report.status.reason, Reason::kNotAnImage);
    EXPECT_EQ(Filter(job, {.bytes = Allocated(job, {})}).report.status.reason, Reason::kNotAnImage);
  }
  EXPECT_TRUE(Filter(job, RawImage(1)).shared);
}

TEST(SharedMemoryTest, FallsBackToChunks) {
  const auto expect_chunks = [](Job job) {
    const Result result = Filter(job, {.bytes = Allocated(job, Noise(1)), .raw = kShape});
    EXPECT_FALSE(result.shared);
    EXPECT_EQ(result.bytes.ToVector(), Noise(1));
  };
  {
    const RealServer server(2 * kMiB);
    expect_chunks(Start({.shared_bytes = 0}));
    expect_chunks(Start({.shared_bytes = 100}));
    expect_chunks(Start({.shared_bytes = 3 * kMiB}));
  }
  const FakeServer over_tcp;
  expect_chunks(Start({.shared_bytes = kMiB}, over_tcp.address()));
  const RealServer forbids(0);
  expect_chunks(Start());
}

TEST(SharedMemoryTest, ARestartedServerGetsTheRegionAnew) {
  std::optional<RealServer> server(std::in_place);
  Job job = Start({.reconnect_timeout = std::chrono::minutes(1), .shared_bytes = kMiB});
  const Bytes pixels = Allocated(job, Noise(1));
  for (int run = 0; run < 3; ++run) {
    const Result result = Filter(job, {.bytes = pixels, .raw = kShape});
    EXPECT_TRUE(result.shared);
    EXPECT_EQ(result.bytes.ToVector(), Noise(1));
    server.emplace();
  }
}

class LostResultBufferTest : public testing::TestWithParam<Reaction> {};

TEST_P(LostResultBufferTest, IsNeverOfferedAgain) {
  const FakeServer server([](const Arrival&) { return GetParam(); }, SocketAddress());
  Job job = Start();
  for (int id = 0; id < 2; ++id) {
    EXPECT_EQ(Filter(job, RawImage(id)).report.status.reason, Reason::kUnavailable);
  }
  std::set<std::optional<std::uint64_t>> rooms;
  for (const Arrival& arrival : server.arrivals()) rooms.insert(arrival.room_offset);
  EXPECT_EQ(rooms.size(), 2 * JobOptions().max_attempts);
}

INSTANTIATE_TEST_SUITE_P(Faults, LostResultBufferTest,
                         testing::Values(Reaction::kBreakStream, Reaction::kOverfillResultBuffer));

TEST(SharedMemoryTest, AResultLargerThanItsBufferEndsTheStream) {
  const FakeServer server([](const Arrival&) { return Reaction::kOverfillResultBuffer; });
  Job job = Start({}, server.address());
  EXPECT_THAT(Filter(job, RawImage(1)).report.status.message, HasSubstr("larger than its buffer"));
}

TEST(ClientRegionTest, TakesTheLowestGapAndJoinsFreedNeighbours) {
  const auto region = client::SharedRegion::Create(4096);
  std::vector<Bytes> parts(4);
  for (Bytes& part : parts) part = region->Lend(768).Reclaim(500);
  EXPECT_EQ(region->OffsetOf(parts[3]), 1536);
  parts[1] = {};
  parts[0] = {};
  parts[2] = {};
  EXPECT_EQ(region->OffsetOf(region->Lend(1536).Reclaim(1)), 0);
  EXPECT_EQ(region->OffsetOf(region->Lend(1537).Reclaim(1)), 2048);
  EXPECT_FALSE(region->Lend(2049));
}

TEST(ClientRegionTest, BuffersLeaveHalfForResults) {
  const auto region = client::SharedRegion::Create(4096);
  const std::optional<Buffer> half = region->Allocate(2048);
  EXPECT_TRUE(half);
  EXPECT_FALSE(region->Allocate(1));
  EXPECT_TRUE(region->Lend(2048));
}

TEST(ResultSizeEstimatorTest, IsExactForRawPixelsOfAnotherType) {
  const client::ResultSizeEstimator estimator({.options = {.output_type = SampleType::kF32}});
  EXPECT_EQ(estimator.Estimate(RawImage(1)), 4 * kShape.bytes());
}

TEST(ResultSizeEstimatorTest, ATinyFileThatGrewDoesNotInflateLargeOnes) {
  client::ResultSizeEstimator estimator({});
  const Input large{.bytes = Bytes(Noise(1, 100'000))};
  estimator.Learn({.bytes = Bytes(Noise(1, 50))}, 1000);
  estimator.Learn(large, 80'000);
  EXPECT_THAT(estimator.Estimate(large), testing::AllOf(testing::Gt(90'000), testing::Lt(120'000)));
}

}  // namespace
}  // namespace sluice
