#include "common/base/cores.h"

#include <gtest/gtest.h>

#include <future>
#include <latch>
#include <stdexcept>
#include <thread>

namespace sluice {
namespace {

TEST(Cores, LoopsAndLoneTasksTogetherUseNoMoreThanThereAre) {
  Cores cores(3);
  std::atomic<int> running = 0;
  std::atomic<int> done = 0;
  const auto work = [&](std::size_t /*index*/) {
    EXPECT_LE(++running, 3);
    std::this_thread::yield();
    --running;
    ++done;
  };
  std::vector<std::jthread> threads;
  for (const std::size_t count : {1, 1, 1, 1, 20, 20}) {
    threads.emplace_back([&, count] {
      for (int round = 0; round < 50; ++round) {
        const Cores::Turn turn = cores.Take();
        cores.ParallelFor(count, work);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(done, 44 * 50);
  EXPECT_EQ(cores.spare(), 3);
}

TEST(Cores, ALoopGetsEverySpareOne) {
  Cores cores(4);
  std::latch all(4);
  const Cores::Turn turn = cores.Take();
  cores.ParallelFor(4, [&](std::size_t /*index*/) { all.arrive_and_wait(); });
  EXPECT_EQ(cores.spare(), 3);
}

TEST(Cores, ALoopGivesOneUpToATaskThatAsks) {
  Cores cores(2);
  std::atomic<bool> served = false;
  std::jthread other;
  const Cores::Turn turn = cores.Take();
  const auto body = [&](std::size_t index) {
    if (index == 0) other = std::jthread([&] { served = cores.Take() != nullptr; });
    if (served) throw std::range_error("the loop may end now");
    std::this_thread::yield();
  };
  EXPECT_THROW(cores.ParallelFor(std::size_t{1} << 40, body), std::range_error);
}

TEST(Cores, OneWhoLosesPatienceGoesAhead) {
  Cores cores(1);
  Cores::Turn slow = cores.Take();
  Cores::Turn hasty = cores.Take(std::chrono::milliseconds(1));
  slow.reset();
  EXPECT_EQ(cores.spare(), 0);
  hasty.reset();
  EXPECT_EQ(cores.spare(), 1);
}

// Else two lanes that go ahead by turns would keep a core from a codec for ever.
TEST(Cores, OneWhoGoesAheadDoesNotDelayThoseWhoAskedEarlier) {
  Cores cores(1);
  Cores::Turn first = cores.Take();
  const auto patient = std::async(std::launch::async, [&] { return cores.Take() != nullptr; });
  // Ample time for that thread to ask.
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  const Cores::Turn hasty = cores.Take(std::chrono::milliseconds(1));
  first.reset();
  EXPECT_EQ(patient.wait_for(std::chrono::seconds(5)), std::future_status::ready);
}

TEST(Cores, OneWhoWentAheadHasNoCoreToPassOn) {
  Cores cores(1);
  Cores::Turn slow = cores.Take();
  const auto patient = std::async(std::launch::async, [&] { return cores.Take() != nullptr; });
  for (int i = 0; i < 50; ++i) cores.Take(std::chrono::milliseconds(1)).reset();
  EXPECT_EQ(patient.wait_for(std::chrono::milliseconds(1)), std::future_status::timeout);
  slow.reset();
}

TEST(Cores, ALoopThatThrowsWaitsForItsCallsAndReturnsItsCores) {
  Cores cores(4);
  std::atomic<int> running = 0;
  const auto body = [&](std::size_t index) {
    if (index == 10) throw std::range_error("ten");
    ++running;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    --running;
  };
  EXPECT_THROW(cores.ParallelFor(1000, body), std::range_error);
  EXPECT_EQ(running, 0);
  EXPECT_EQ(cores.spare(), 4);
}

}  // namespace
}  // namespace sluice
