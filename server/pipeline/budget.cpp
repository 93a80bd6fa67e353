#include "server/pipeline/budget.h"

#include <algorithm>
#include <new>
#include <utility>

namespace sluice::server {

std::shared_ptr<Budget> Budget::Pool(std::shared_ptr<std::byte[]> arena, std::size_t capacity) {
  return std::shared_ptr<Budget>(new Budget(Kind::kPool, capacity, std::move(arena)));
}

std::shared_ptr<Budget> Budget::Heap(std::size_t capacity) {
  return std::shared_ptr<Budget>(new Budget(Kind::kHeap, capacity, nullptr));
}

std::shared_ptr<Budget> Budget::Quota(std::size_t capacity) {
  return std::shared_ptr<Budget>(new Budget(Kind::kQuota, capacity, nullptr));
}

Budget::Budget(Kind kind, std::size_t capacity, std::shared_ptr<std::byte[]> arena)
    : kind_(kind),
      capacity_(capacity / kGrain * kGrain),
      arena_(std::move(arena)),
      allocator_(capacity_) {}

std::size_t Budget::lent() const {
  const std::scoped_lock lock(mutex_);
  return lent_;
}

std::size_t Budget::waiting() const {
  const std::scoped_lock lock(mutex_);
  return waiting_.size();
}

Budget::Ticket Budget::Request(std::size_t bytes, std::function<void(Lease)> granted) {
  std::unique_lock lock(mutex_);
  const Ticket ticket = next_ticket_++;
  waiting_[ticket] = {std::max(kGrain, WholeGrains(bytes)), std::move(granted)};
  Grant(std::move(lock));
  return ticket;
}

std::optional<Lease> Budget::TryLend(std::size_t bytes) {
  Loan loan{.bytes = std::max(kGrain, WholeGrains(bytes))};
  {
    const std::scoped_lock lock(mutex_);
    if (!waiting_.empty() || !Reserve(loan)) return std::nullopt;
  }
  return LeaseOf(loan);
}

void Budget::Withdraw(Ticket ticket) {
  std::unique_lock lock(mutex_);
  const auto withdrawn = waiting_.extract(ticket);  // Its callback ends outside the lock.
  Grant(std::move(lock));
}

bool Budget::Reserve(Loan& loan) {
  if (lent_ + loan.bytes > capacity_) return false;
  if (kind_ == Kind::kPool) {
    const std::optional<std::size_t> offset = allocator_.Allocate(loan.bytes);
    if (!offset) return false;
    loan.offset = *offset;
  }
  lent_ += loan.bytes;
  return true;
}

Lease Budget::LeaseOf(const Loan& loan) {
  std::byte* data = kind_ == Kind::kPool ? &arena_[loan.offset] : nullptr;
  if (kind_ == Kind::kHeap) data = new (std::nothrow) std::byte[loan.bytes];
  return {data, [self = shared_from_this(), offset = loan.offset,
                 bytes = loan.bytes](const std::byte* memory) {
            if (self->kind_ == Kind::kHeap) delete[] memory;
            self->Return(offset, bytes);
          }};
}

void Budget::Return(std::size_t offset, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  lent_ -= bytes;
  if (kind_ == Kind::kPool) allocator_.Free(offset);
  Grant(std::move(lock));
}

// One thread grants at a time, or a line of borrowers that each decline at once would recurse.
void Budget::Grant(std::unique_lock<std::mutex> lock) {
  if (std::exchange(granting_, true)) return;
  while (!waiting_.empty() && Reserve(waiting_.begin()->second)) {
    Loan loan = std::move(waiting_.extract(waiting_.begin()).mapped());
    lock.unlock();
    std::exchange(loan.granted, nullptr)(LeaseOf(loan));
    lock.lock();
  }
  granting_ = false;
}

}  // namespace sluice::server
