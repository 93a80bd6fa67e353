#pragma once

#include <functional>
#include <memory>

#include "server/pipeline/memory/budgets.h"
#include "server/pipeline/memory/needs.h"
#include "server/pipeline/memory/reservation.h"

namespace sluice::server {

// Takes memory for the tasks of one stream, one task at a time. Nothing else waits for a budget.
//
// It goes through the budgets in the order of Needs, and a task that has all of those waits for
// nothing more, so budgets cannot deadlock. With one place in each budget's queue for each stream,
// streams take turns. Its end gives up that place, and all that was not collected.
class Admission {
 public:
  // Borrows `host`.
  explicit Admission(const HostBudgets& host);

  // Returns true if the task has all its memory now. If not, `ready` is called once it has, on any
  // thread and perhaps before this returns; that must neither block nor throw. `device` may be null
  // where nothing is needed of it. Throws kTooLarge where waiting could never help.
  bool Acquire(const Needs& needs, const DeviceBudgets* device, std::function<void()> ready);

  // Moves what was acquired into `reservation`. Throws if the system ran out of memory meanwhile.
  void Collect(Reservation& reservation);

 private:
  class Attempt;

  const HostBudgets& host_;
  std::shared_ptr<Budget> quota_;
  std::shared_ptr<Budget> allowance_;  // Bounds the stream's overdrafts.
  std::shared_ptr<Attempt> attempt_;
};

}  // namespace sluice::server
