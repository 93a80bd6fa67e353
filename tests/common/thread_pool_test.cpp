#include "common/base/thread_pool.h"

#include <gtest/gtest.h>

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

}  // namespace
}  // namespace sluice
