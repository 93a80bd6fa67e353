// Memory runs out at each allocation in turn. No thread may end, no stream may hang, and nothing
// may stay lent.

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "tests/failing_allocator.h"
#include "tests/server/fake_device.h"
#include "tests/server/stream.h"

namespace sluice::server {
namespace {

using sluice::testing::FailingAllocations;
using sluice::testing::ThisThreadMayFail;

TEST(AllocationFailure, ALoopEndsWithAllItsHelpers) {
  Cores cores(4);
  std::atomic<int> done = 0;
  const std::function<void(std::size_t)> body = [&](std::size_t /*index*/) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    ++done;
  };
  for (int after = 0; after < 20; ++after) {
    {
      const Cores::Turn turn = cores.Take();
      const FailingAllocations failing(after);
      const ThisThreadMayFail here;
      cores.ParallelFor(16, body);
    }
    ASSERT_EQ(done.exchange(0), 16);
    ASSERT_EQ(cores.spare(), 4);
  }
}

TEST(AllocationFailure, AThreadThatCannotQueueForACoreTakesNone) {
  Cores cores(1);
  {
    const Cores::Turn turn = cores.Take();
    const FailingAllocations failing(0);
    const auto take = [&] {
      const ThisThreadMayFail here;
      return cores.Take();
    };
    EXPECT_THROW(take(), std::bad_alloc);
  }
  EXPECT_EQ(cores.spare(), 1);
}

TEST(AllocationFailure, ABudgetServesTheNextAfterOneThatGotNothingOrThrew) {
  const auto budget = Budget::Heap(Budget::kGrain);
  std::optional<Lease> all = budget->TryLend(1);
  std::optional<bool> first_got_memory;
  Lease last;
  budget->Request(1, [&](Lease lease) { first_got_memory = static_cast<bool>(lease); });
  budget->Request(1, [](Lease /*lease*/) { throw std::bad_alloc(); });
  budget->Request(1, [&](Lease lease) { last = std::move(lease); });
  {
    const FailingAllocations failing(0);
    const ThisThreadMayFail here;
    all.reset();
  }
  EXPECT_EQ(first_got_memory, false);
  EXPECT_NE(last.get(), nullptr);
}

// A call with one image, as the RPC layer makes it. It allocates nothing itself once it has begun.
class OneImage final : public Intake::Listener {
 public:
  enum class End { kNotYet, kRight, kWrong, kFailed, kLost };

  OneImage(ImageHeader header, std::span<const std::byte> bytes,
           std::span<const std::byte> expected)
      : header_(std::move(header)), bytes_(bytes), expected_(expected) {}

  static std::shared_ptr<OneImage> Make(Pipeline& pipeline, ImageHeader header,
                                        std::span<const std::byte> bytes,
                                        std::span<const std::byte> expected) {
    auto call = std::make_shared<OneImage>(std::move(header), bytes, expected);
    call->intake_ = std::make_shared<Intake>(pipeline, call);
    return call;
  }

  void Start() {
    Recipe recipe{.steps = {{"median"}, {"box:border=wrap"}}};
    try {
      const ThisThreadMayFail here;
      intake_->Open(std::move(recipe));
    } catch (const std::bad_alloc&) {
      end = End::kLost;
    }
  }

  std::atomic<End> end = End::kNotYet;

 private:
  void OnOpened(const Status& status) override {
    if (!status.ok()) end = status.reason == Reason::kOutOfMemory ? End::kFailed : End::kWrong;
  }
  void OnReady() override {
    if (auto header = std::exchange(header_, std::nullopt))
      return intake_->Begin(std::move(*header));
    if (!intake_->has_partial_image()) return;
    intake_->Append(bytes_);
    intake_->EndChunk();
  }
  void OnResult(TaskPtr task) override {
    if (task->failed()) return OnOpened(task->result.report.status);
    end = std::ranges::equal(task->result.bytes, expected_) ? End::kRight : End::kWrong;
  }
  void OnLost() noexcept override { end = End::kLost; }

  std::optional<ImageHeader> header_;
  std::span<const std::byte> bytes_;
  std::span<const std::byte> expected_;
  std::shared_ptr<Intake> intake_;
};

class EveryAllocation : public ::testing::TestWithParam<int> {
 protected:
  static constexpr int kPoolBytes = 16 * kMiB;

  static std::vector<Processor> MakeProcessors(FakeCodec& jpeg) {
    std::vector<Processor> processors;
    processors.push_back(FakeGpu(0, {&jpeg}));
    jpeg.allowed.release(1'000'000);
    return processors;
  }

  // Sends the image again and again, with the failure one allocation later each time, until it
  // passes without one. It stays the same through the chain. If `waits`, the pool is full at first.
  void Sweep(const ImageHeader& header, std::span<const std::byte> bytes, bool waits = false) {
    int failed = 0;
    for (int after = -1;; ++after) {
      ASSERT_LT(after, 5000);
      std::optional<Lease> pool =
          waits ? pipeline.budgets().pool->TryLend(kPoolBytes) : std::nullopt;
      auto call = OneImage::Make(pipeline, header, bytes, bytes);
      const auto deadline = Clock::now() + kTimeout;
      OneImage::End end{};
      bool any_failed = false;
      {
        // The first round starts the threads and the codecs.
        const FailingAllocations failing(after, after < 0 ? 0 : GetParam());
        call->Start();
        while ((end = call->end) == OneImage::End::kNotYet) {
          ASSERT_LT(Clock::now(), deadline) << "it hangs if allocation " << after << " fails";
          if (pipeline.budgets().pool->waiting() > 0) {
            const ThisThreadMayFail here;
            pool.reset();
          }
          std::this_thread::yield();
        }
        any_failed = failing.any_failed();
      }
      ASSERT_NE(end, OneImage::End::kWrong) << "if allocation " << after << " fails";
      failed += end == OneImage::End::kRight ? 0 : 1;
      pool.reset();
      call.reset();
      while (!IsIdle(pipeline)) ASSERT_LT(Clock::now(), deadline) << "it leaks at " << after;
      if (any_failed || after < 0) continue;
      EXPECT_EQ(end, OneImage::End::kRight);
      break;
    }
    EXPECT_GT(failed, 50);
  }

  FakeCodec jpeg{Format::kJpeg};
  Pipeline pipeline{{MakeProcessors(jpeg)},
                    std::make_shared<Cores>(2),
                    {.engine = {.device_bytes = 8 * kMiB}, .pool_bytes = kPoolBytes}};
};

TEST_P(EveryAllocation, OfRawPixels) {
  const std::vector pixels(16, std::byte{7});
  Sweep({.length = pixels.size(), .raw = Shape{4, 4}}, pixels);
}

TEST_P(EveryAllocation, OfAnImageWithItsOwnChainThatWaitsForMemory) {
  const std::vector pixels(512 * 256, std::byte{7});
  Sweep({.length = pixels.size(), .raw = Shape{512, 256}, .recipe = {.steps = {{{"box"}}}}}, pixels,
        true);
}

TEST_P(EveryAllocation, OfAFile) {
  for (const Format format : {Format::kPng, Format::kNpy}) {
    const std::vector<std::uint8_t> file = FlatFile({8, 8, 3}, 7, format);
    Sweep({.length = file.size()}, std::as_bytes(std::span(file)));
  }
}

TEST_P(EveryAllocation, OfAFileThatADeviceCodes) {
  const std::vector<std::uint8_t> file = FlatFile({512, 512}, 7, Format::kJpeg);
  Sweep({.length = file.size()}, std::as_bytes(std::span(file)));
  EXPECT_EQ(jpeg.largest_batch, 1);
}

// After several failures in a row, even reporting the first one fails.
INSTANTIATE_TEST_SUITE_P(FailuresInARow, EveryAllocation, ::testing::Values(1, 4),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace sluice::server
