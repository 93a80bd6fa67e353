#include "common/thread_pool.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace sluice {
namespace {

TEST(ThreadPool, StopFinishesEarlierTasksInOrderAndDropsLaterOnes) {
  std::vector<int> done;
  ThreadPool pool(1);
  for (int task = 0; task < 3; ++task) pool.Post([&done, task] { done.push_back(task); });
  pool.Stop();
  pool.Post([&done] { done.push_back(3); });
  EXPECT_EQ(done, (std::vector{0, 1, 2}));
}

TEST(ThreadPool, ParallelForEndsEveryCallBeforeItThrows) {
  std::vector<int> calls(1000);
  ThreadPool pool(4);
  const auto body = [&](std::size_t index) {
    ++calls[index];
    if (index == 10) throw std::range_error("ten");
  };
  EXPECT_THROW(pool.ParallelFor(calls.size(), body), std::range_error);
  EXPECT_EQ(calls, std::vector<int>(1000, 1));
}

}  // namespace
}  // namespace sluice
