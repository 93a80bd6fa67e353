#include "server/pipeline/batcher.h"

#include <gmock/gmock.h>

#include <future>

#include "common/filters/chain.h"

namespace sluice::server {
namespace {

using testing::ElementsAre;

class Nobody final : public Recipient {
  void OnResult(TaskPtr /*task*/) override {}
  void OnLost() noexcept override {}
};

class BatcherTest : public testing::Test {
 protected:
  // A task that counts as twice `width` bytes.
  ImageTask* Add(std::uint64_t id, const std::string& step, int width = 1,
                 std::uint64_t stream = 0) {
    auto task = std::make_unique<ImageTask>();
    ImageTask* added = task.get();
    task->recipient = recipient;
    task->request.stream = stream;
    task->result.report.id = id;
    const ImageView view{.shape = {width, 1}};
    task->planes.push_back({Chain({{step}}, {}).PlanFor({}), view, view});
    batcher.Add(std::move(task));
    return added;
  }

  std::vector<std::uint64_t> Take() {
    std::vector<std::uint64_t> ids;
    for (const TaskPtr& task : batcher.Take(rule)) ids.push_back(task->result.report.id);
    return ids;
  }

  std::shared_ptr<Recipient> recipient = std::make_shared<Nobody>();
  BatchRule rule{.alike =
                     [](const ImageTask& first, const ImageTask& other) {
                       return first.planes[0].plan->BatchesWith(*other.planes[0].plan);
                     },
                 .max_bytes = 100};
  Batcher batcher;
};

TEST_F(BatcherTest, TheOldestTaskTakesThoseLikeIt) {
  Add(1, "box");
  Add(2, "gaussian");
  Add(3, "box", 7);
  Add(4, "gaussian");
  EXPECT_THAT(Take(), ElementsAre(1, 3));
  Add(5, "box");
  EXPECT_THAT(Take(), ElementsAre(2, 4));
  EXPECT_THAT(Take(), ElementsAre(5));
}

TEST_F(BatcherTest, ABatchEndsAtTheCapButOneTaskAlwaysFits) {
  Add(1, "box", 25);
  Add(2, "box", 25);
  Add(3, "box", 1);
  Add(4, "box", 500);
  EXPECT_THAT(Take(), ElementsAre(1, 2));
  EXPECT_THAT(Take(), ElementsAre(3));
  EXPECT_THAT(Take(), ElementsAre(4));
}

TEST_F(BatcherTest, TasksThatNobodyWaitsForAreLeftOut) {
  Add(1, "gaussian")->recipient.reset();
  Add(2, "box");
  Add(3, "box")->recipient.reset();
  EXPECT_THAT(Take(), ElementsAre(2));
}

TEST_F(BatcherTest, ABatchIsCutAtTheMostTasks) {
  rule.max_tasks = 3;
  for (int id = 1; id <= 5; ++id) Add(id, "box");
  EXPECT_THAT(Take(), ElementsAre(1, 2, 3));
  EXPECT_THAT(Take(), ElementsAre(4, 5));
}

TEST_F(BatcherTest, StreamsTakeTurnsByBytes) {
  rule = {};
  for (int id = 1; id <= 4; ++id) Add(id, "box", 1'000'000, 1);
  EXPECT_THAT(Take(), ElementsAre(1));
  for (int id = 11; id <= 13; ++id) Add(id, "box", 400'000, 2);
  for (const int id : {11, 12, 2, 13, 3, 4}) EXPECT_THAT(Take(), ElementsAre(id));
}

TEST_F(BatcherTest, AWorkerForSmallTasksPassesOverLargeOnes) {
  Add(1, "box", Batcher::kSmallTaskBytes);
  Add(2, "box");
  EXPECT_EQ(batcher.TakeSmall().at(0)->result.report.id, 2);
  auto waiting = std::async(std::launch::async, [this] { return batcher.TakeSmall(); });
  Add(3, "box");
  EXPECT_EQ(waiting.get().at(0)->result.report.id, 3);
  EXPECT_THAT(Take(), ElementsAre(1));
}

TEST_F(BatcherTest, ASpareWorkerWaitsForSlowBatchesAndPassesOverTheirStreams) {
  Add(1, "box", 1, 7);
  Add(2, "median", 20, 8);
  EXPECT_EQ(batcher.BeginSlow(7), 1);
  auto spare = std::async(std::launch::async, [&] { return batcher.TakeBesideSlow(rule, 2); });
  EXPECT_EQ(spare.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  EXPECT_EQ(batcher.BeginSlow(7), 2);
  EXPECT_EQ(spare.get().at(0)->result.report.id, 2);
  EXPECT_THAT(Take(), ElementsAre(1));
}

TEST_F(BatcherTest, CloseWakesEveryLane) {
  auto first = std::async(std::launch::async, [this] { return Take(); });
  auto second = std::async(std::launch::async, [this] { return Take(); });
  batcher.Close();
  EXPECT_THAT(first.get(), ElementsAre());
  EXPECT_THAT(second.get(), ElementsAre());
}

}  // namespace
}  // namespace sluice::server
