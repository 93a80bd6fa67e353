#include "server/pipeline/memory/budget.h"

#include <algorithm>
#include <new>
#include <utility>

#include "common/base/heap.h"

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
  return std::shared_ptr<Budget>(new Budget(Kind::kPool, capacity, std::move(arena), capacity));
}

std::shared_ptr<Budget> Budget::Heap(std::size_t capacity, std::size_t kept) {
  return std::shared_ptr<Budget>(
      new Budget(Kind::kHeap, capacity, kept > 0 ? AllocatePages(kept) : nullptr, kept));
}

std::shared_ptr<Budget> Budget::Quota(std::size_t capacity) {
  return std::shared_ptr<Budget>(new Budget(Kind::kQuota, capacity));
}

Budget::Budget(Kind kind, std::size_t capacity, std::shared_ptr<std::byte[]> arena,
               std::size_t arena_bytes)
    : kind_(kind),
      capacity_(capacity / kGrain * kGrain),
      arena_(std::move(arena)),
      arena_bytes_(arena_bytes / kGrain * kGrain),
      allocator_(arena_bytes_) {}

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
  const auto offset = bytes <= arena_bytes_ ? allocator_.Allocate(bytes) : std::nullopt;
  if (!offset && kind_ == Kind::kPool) return std::nullopt;
  std::byte* data = offset ? arena_.get() + *offset : nullptr;
  if (!offset && kind_ == Kind::kHeap) data = new std::byte[bytes];
  lent_ += bytes;
  return Lease(shared_from_this(), data, bytes);
}

void Budget::Return(std::byte* data, std::size_t bytes) noexcept {
  const bool in_arena =
      !std::less()(data, arena_.get()) && std::less()(data, arena_.get() + arena_bytes_);
  if (!in_arena) delete[] data;
  std::unique_lock lock(mutex_);
  lent_ -= bytes;
  if (in_arena) allocator_.Free(data - arena_.get());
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
