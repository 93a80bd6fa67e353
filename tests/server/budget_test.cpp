#include "server/pipeline/memory/budget.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <future>
#include <map>
#include <random>
#include <thread>

namespace sluice::server {
namespace {

using testing::ElementsAre;
using testing::Key;

constexpr std::size_t kGrain = Budget::kGrain;

class BudgetTest : public testing::Test {
 protected:
  static constexpr std::size_t kGrains = 16;

  Budget::Ticket Ask(int name, std::size_t grains) {
    return pool->Request(grains * kGrain,
                         [this, name](Lease lease) { held[name] = std::move(lease); });
  }
  // Outside `held`, as giving back may add to it.
  void GiveBack(int name) { const auto last_use = held.extract(name); }

  std::shared_ptr<std::byte[]> arena = std::make_shared<std::byte[]>(kGrains * kGrain);
  std::shared_ptr<Budget> pool = Budget::Pool(arena, kGrains* kGrain);
  std::map<int, Lease> held;
};

TEST_F(BudgetTest, ASmallRequestDoesNotPassALargeOne) {
  Ask(1, 10);
  Ask(2, 10);
  Ask(3, 1);
  EXPECT_THAT(held, ElementsAre(Key(1)));
  GiveBack(1);
  EXPECT_THAT(held, ElementsAre(Key(2), Key(3)));
  EXPECT_EQ(pool->lent(), 11 * kGrain);
}

TEST_F(BudgetTest, AWithdrawnRequestHoldsNobodyUp) {
  const Budget::Ticket granted = Ask(1, 10);
  const Budget::Ticket waiting = Ask(2, 10);
  Ask(3, 1);
  pool->Withdraw(granted);
  pool->Withdraw(waiting);
  EXPECT_THAT(held, ElementsAre(Key(1), Key(3)));
  GiveBack(1);
  EXPECT_THAT(held, ElementsAre(Key(3)));
}

TEST_F(BudgetTest, NeighbouringGapsJoin) {
  for (int name = 0; name < 4; ++name) Ask(name, 4);
  GiveBack(0);
  GiveBack(2);
  Ask(4, 8);
  EXPECT_FALSE(held.contains(4));
  GiveBack(1);
  Ask(5, 4);
  EXPECT_EQ(held.at(4).get(), arena.get());
  EXPECT_EQ(held.at(5).get(), arena.get() + 8 * kGrain);
}

TEST_F(BudgetTest, ALongLineThatDeclinesDoesNotOverflowTheStack) {
  Ask(1, kGrains);
  int declined = 0;
  for (int i = 0; i < 100'000; ++i) pool->Request(1, [&](const Lease&) { ++declined; });
  GiveBack(1);
  EXPECT_EQ(declined, 100'000);
}

TEST_F(BudgetTest, ALeaseKeepsItsMemoryAfterTheBudgetIsGone) {
  Ask(1, 1);
  const std::weak_ptr<std::byte[]> memory = std::exchange(arena, nullptr);
  pool.reset();
  EXPECT_FALSE(memory.expired());
  GiveBack(1);
  EXPECT_TRUE(memory.expired());
}

TEST_F(BudgetTest, RandomLoansOnManyThreadsNeverOverlapAndAllComeBack) {
  const auto borrow = [&](int seed) {
    std::mt19937 random(seed);
    const auto mark = static_cast<std::byte>(seed);
    for (int round = 0; round < 300; ++round) {
      const std::size_t bytes = 1 + random() % (kGrains * kGrain / 2);
      const auto granted = std::make_shared<std::promise<Lease>>();
      std::future<Lease> future = granted->get_future();
      pool->Request(bytes, [granted](Lease lease) { granted->set_value(std::move(lease)); });
      const Lease lease = future.get();
      ASSERT_LE(lease.get() + bytes, arena.get() + kGrains * kGrain);
      std::fill_n(lease.get(), bytes, mark);
      std::this_thread::yield();
      ASSERT_EQ(std::count(lease.get(), lease.get() + bytes, mark), bytes);
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int seed = 1; seed <= 4; ++seed) threads.emplace_back(borrow, seed);
  }
  Ask(1, kGrains);
  EXPECT_EQ(held.at(1).get(), arena.get());
}

}  // namespace
}  // namespace sluice::server
