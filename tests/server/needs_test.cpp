#include "server/pipeline/memory/needs.h"

#include <gmock/gmock.h>

#include "server/pipeline/engine.h"

namespace sluice::server {
namespace {

using testing::ElementsAre;

constexpr std::size_t kQuotaBytes = 256 * kMiB;

class NeedsTest : public testing::Test {
 protected:
  // Its input and its output take `mib` each.
  void AddPlane(int mib, WorkingMemory working = {}, const std::string& step = "box") {
    const ImageView view{.shape = {1024, 1024 * mib}};
    task.planes.push_back({Chain({{step}}, {}).PlanFor({}), view, view, working});
    DivideIntoBatches(task.planes);
  }
  [[nodiscard]] Needs Needed() const { return NeedsOf(task, kQuotaBytes); }

  ImageTask task;
};

TEST_F(NeedsTest, AreTheFileThenThePixelsAndOnceFailedOnlyAToken) {
  task.request.length = 99;
  EXPECT_EQ(Needed(), Needs{.file = 99});
  AddPlane(2, {.scratch_bytes = kMiB});
  EXPECT_EQ(Needed(), (Needs{.quota = 5 * kMiB, .host = 5 * kMiB, .wherever = 5 * kMiB}));
  task.result.report.status = {Reason::kCorruptFile};
  EXPECT_EQ(Needed(), Needs{.quota = kMiB});
}

TEST_F(NeedsTest, FollowThePlacesOfThePixels) {
  AddPlane(2, {.device_bytes = 9 * kMiB});
  task.route.input = Place::kDevice;
  task.route.output = Place::kRegion;
  task.request.own_chain_bytes = kMiB;
  EXPECT_EQ(Needed(),
            (Needs{.quota = 5 * kMiB, .device = 2 * kMiB, .lane = 9 * kMiB, .wherever = 4 * kMiB}));
}

TEST_F(NeedsTest, OfALargeImageIncludeItsCodec) {
  AddPlane(200);
  task.request.encoding.format = Format::kPng;
  EXPECT_EQ(Needed(), (Needs{.quota = kQuotaBytes, .host = 800 * kMiB, .wherever = 800 * kMiB}));
}

TEST_F(NeedsTest, OfAStackAreItsPlanesAndItsLargestBatch) {
  for (int plane = 0; plane < 5; ++plane) AddPlane(5, {kMiB, 10 * kMiB});
  AddPlane(1, {kMiB, kMiB}, "median");
  std::vector<bool> starts;
  starts.reserve(task.planes.size());
  for (const Plane& plane : task.planes) starts.push_back(plane.starts_batch);
  EXPECT_THAT(starts, ElementsAre(true, false, false, true, false, true));
  EXPECT_EQ(Needed().host, (2 * 26 + 3) * kMiB);
  EXPECT_EQ(Needed().lane, 30 * kMiB);

  const std::size_t bytes = Needed().host.value_or(0);
  task.reservation.host.memory = Budget::Heap(bytes)->TryLend(bytes).value_or(Lease());
  AssignBuffers(task);
  EXPECT_EQ(task.planes[2].scratch + kMiB, task.reservation.host.memory.get() + bytes);
  EXPECT_EQ(task.planes[3].scratch, task.planes[0].scratch);
  EXPECT_EQ(task.planes[5].output.data + kMiB, task.planes[0].scratch);
}

}  // namespace
}  // namespace sluice::server
