#include "server/pipeline/memory/budget.h"

#include <algorithm>
#include <new>
#include <utility>

namespace sluice::server {

// The old loan goes back last, as that may run a callback that looks at this lease.
Lease& Lease::operator=(Lease&& other) noexcept {
  Lease old(std::move(other));
  std::swap(budget_, old.budget_);
  std::swap(data_, old.data_);
  std::swap(bytes_, old.bytes_);
  return *this;
}

Lease::~Lease() {
  if (budget_ != nullptr) budget_->Return(data_, bytes_);
}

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
  waiting_[ticket] = {bytes, std::move(granted)};
  Grant(std::move(lock));
  return ticket;
}

std::optional<Lease> Budget::TryLend(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return waiting_.empty() ? LendIfFree(bytes) : std::nullopt;
}

void Budget::Withdraw(Ticket ticket) noexcept {
  std::unique_lock lock(mutex_);
  const auto withdrawn = waiting_.extract(ticket);  // Its callback ends outside the lock.
  Grant(std::move(lock));
}

std::optional<Lease> Budget::LendIfFree(std::size_t bytes) {
  bytes = std::max(kGrain, WholeGrains(bytes));
  if (bytes > capacity_ - lent_) return std::nullopt;
  std::byte* data = kind_ == Kind::kHeap ? new std::byte[bytes] : nullptr;
  if (kind_ == Kind::kPool) {
    const std::optional<std::size_t> offset = allocator_.Allocate(bytes);
    if (!offset) return std::nullopt;
    data = arena_.get() + *offset;
  }
  lent_ += bytes;
  return Lease(shared_from_this(), data, bytes);
}

void Budget::Return(std::byte* data, std::size_t bytes) noexcept {
  if (kind_ == Kind::kHeap) delete[] data;
  std::unique_lock lock(mutex_);
  lent_ -= bytes;
  if (kind_ == Kind::kPool) allocator_.Free(data - arena_.get());
  Grant(std::move(lock));
}

// One thread grants at a time, or a queue of borrowers that each decline at once would recurse.
void Budget::Grant(std::unique_lock<std::mutex> lock) noexcept {
  if (std::exchange(granting_, true)) return;
  while (!waiting_.empty()) {
    std::optional<Lease> lease;
    try {
      lease = LendIfFree(waiting_.begin()->second.bytes);
    } catch (const std::exception&) {
      lease.emplace();
    }
    if (!lease) break;
    Waiter waiter = std::move(waiting_.extract(waiting_.begin()).mapped());
    lock.unlock();
    try {
      std::exchange(waiter.granted, nullptr)(std::move(*lease));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next must be served
    }
    lock.lock();
  }
  granting_ = false;
}

}  // namespace sluice::server
