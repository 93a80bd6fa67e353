// A pipeline whose GPU opens while the CPU already serves.

#include <gmock/gmock.h>

#include <future>

#include "tests/server/fake_device.h"
#include "tests/server/stream.h"

namespace sluice::server {
namespace {

using testing::ElementsAre;

class LateEngines : public testing::Test {
 protected:
  void Start(bool only_if_needed) {
    Processors cpu;
    cpu.list.push_back({MakeCpuBackend(std::make_shared<Cores>(1))});
    const auto open = [this] {
      asked.release();
      if (!usable.get_future().get()) throw Error(Reason::kDeviceFault, "it is taken");
      Processors gpu{.reason = "found one"};
      gpu.list.push_back(FakeGpu(0, {}));
      return gpu;
    };
    pipeline = std::make_unique<Pipeline>(std::move(cpu), std::make_shared<Cores>(1),
                                          PipelineConfig{.pool_bytes = 64 * kMiB},
                                          LateProcessors{open, only_if_needed});
    stream = Stream::Open(*pipeline);
  }

  // More than the CPU's head start, though it is never filtered.
  bool BeginHeavyImage() { return stream->Begin(4'000'000, {.steps = {{{"median:size=31"}}}}); }

  void AwaitAdmission() const {
    const Clock::time_point deadline = Clock::now() + kTimeout;
    while (!stream->Ready()) ASSERT_LT(Clock::now(), deadline);
  }

  std::vector<std::string> ImplementationsOfNext() const {
    stream->Send(std::byte{1});
    return stream->Result()->result.report.implementations;
  }

  std::counting_semaphore<> asked{0};
  std::promise<bool> usable;
  std::unique_ptr<Pipeline> pipeline;
  std::shared_ptr<Stream> stream;
};

TEST_F(LateEngines, TheCpuServesAStreamUntilTheGpuIsOpen) {
  Start(/*only_if_needed=*/false);
  ASSERT_TRUE(asked.try_acquire_for(kTimeout));
  EXPECT_THAT(ImplementationsOfNext(), ElementsAre("cpu"));
  usable.set_value(true);
  const Clock::time_point deadline = Clock::now() + kTimeout;
  while (pipeline->Describe().backend == "cpu") ASSERT_LT(Clock::now(), deadline);
  EXPECT_THAT(ImplementationsOfNext(), ElementsAre("fake"));
  EXPECT_EQ(pipeline->Describe().backend_reason, "found one");
}

TEST_F(LateEngines, OnlyHeavyWorkOpensAGpuThatIsOnDemandAndWaitsForIt) {
  Start(/*only_if_needed=*/true);
  EXPECT_THAT(ImplementationsOfNext(), ElementsAre("cpu"));
  EXPECT_FALSE(asked.try_acquire());
  EXPECT_FALSE(BeginHeavyImage());
  usable.set_value(true);
  AwaitAdmission();
  EXPECT_GT(pipeline->engines().all().front()->load().value(), 0);
  EXPECT_EQ(pipeline->Describe().backend, "fake-gpu");
}

TEST_F(LateEngines, WorkThatWaitedGoesToTheCpuIfNoGpuOpens) {
  Start(/*only_if_needed=*/false);
  EXPECT_FALSE(BeginHeavyImage());
  usable.set_value(false);
  AwaitAdmission();
  EXPECT_EQ(pipeline->Describe().backend, "cpu");
  EXPECT_EQ(pipeline->Describe().backend_reason, "it is taken");
}

TEST_F(LateEngines, AnImplementationThatOnlyAGpuHasOpensIt) {
  Start(/*only_if_needed=*/true);
  usable.set_value(true);
  ASSERT_TRUE(stream->Begin(1, {.options = {{"fake"}}}));
  stream->Fill(std::byte{1});
  EXPECT_THAT(stream->Result()->result.report.implementations, ElementsAre("fake"));
}

}  // namespace
}  // namespace sluice::server
