#include "server/pipeline/batcher.h"

#include <gmock/gmock.h>

#include <future>

#include "common/filters/chain.h"

namespace sluice::server {
namespace {

using testing::ElementsAre;

class Nobody final : public Recipient {
  void OnResult(JobPtr /*job*/) override {}
};

class BatcherTest : public testing::Test {
 protected:
  // A job that counts as twice `width` bytes.
  JobPtr Add(std::uint64_t id, const std::string& step, int width = 1, std::uint64_t stream = 0) {
    auto job = std::make_shared<Job>();
    job->recipient = recipient;
    job->stream = stream;
    job->report.id = id;
    job->plan = Chain({{step}}, {}).PlanFor({});
    job->input.shape = job->output.shape = {width, 1};
    batcher.Add(job);
    return job;
  }

  std::vector<std::uint64_t> Take() {
    std::vector<std::uint64_t> ids;
    for (const JobPtr& job : batcher.Take(rule)) ids.push_back(job->report.id);
    return ids;
  }

  std::shared_ptr<Recipient> recipient = std::make_shared<Nobody>();
  BatchRule rule{.alike = [](const Job& first,
                             const Job& other) { return first.plan->BatchesWith(*other.plan); },
                 .max_bytes = 100};
  Batcher batcher;
};

TEST_F(BatcherTest, TheOldestJobTakesThoseLikeIt) {
  Add(1, "box");
  Add(2, "gaussian");
  Add(3, "box", 7);
  Add(4, "gaussian");
  EXPECT_THAT(Take(), ElementsAre(1, 3));
  Add(5, "box");
  EXPECT_THAT(Take(), ElementsAre(2, 4));
  EXPECT_THAT(Take(), ElementsAre(5));
}

TEST_F(BatcherTest, ABatchEndsAtTheCapButOneJobAlwaysFits) {
  Add(1, "box", 25);
  Add(2, "box", 25);
  Add(3, "box", 1);
  Add(4, "box", 500);
  EXPECT_THAT(Take(), ElementsAre(1, 2));
  EXPECT_THAT(Take(), ElementsAre(3));
  EXPECT_THAT(Take(), ElementsAre(4));
}

TEST_F(BatcherTest, JobsThatNobodyWaitsForAreLeftOut) {
  Add(1, "gaussian")->recipient.reset();
  Add(2, "box");
  Add(3, "box")->recipient.reset();
  EXPECT_THAT(Take(), ElementsAre(2));
}

TEST_F(BatcherTest, ABatchIsCutToWholeRounds) {
  rule.round = 3;
  rule.max_jobs = 6;
  for (int id = 1; id <= 11; ++id) Add(id, "box");
  EXPECT_THAT(Take(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(Take(), ElementsAre(7, 8, 9));
  EXPECT_THAT(Take(), ElementsAre(10, 11));
}

TEST_F(BatcherTest, StreamsTakeTurnsByBytes) {
  rule = {};
  for (int id = 1; id <= 4; ++id) Add(id, "box", 1'000'000, 1);
  EXPECT_THAT(Take(), ElementsAre(1));
  for (int id = 11; id <= 13; ++id) Add(id, "box", 400'000, 2);
  for (const int id : {11, 12, 2, 13, 3, 4}) EXPECT_THAT(Take(), ElementsAre(id));
}

TEST_F(BatcherTest, AWorkerForSmallJobsPassesOverLargeOnes) {
  Add(1, "box", Batcher::kSmallJobBytes);
  Add(2, "box");
  EXPECT_EQ(batcher.TakeSmall().at(0)->report.id, 2);
  auto waiting = std::async(std::launch::async, [this] { return batcher.TakeSmall(); });
  Add(3, "box");
  EXPECT_EQ(waiting.get().at(0)->report.id, 3);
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
