#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "common/base/arithmetic.h"
#include "common/base/first_fit_allocator.h"

namespace sluice::server {

class Budget;

// Bytes on loan from a Budget. They go back when it ends, on any thread, even after the server has.
class Lease {
 public:
  Lease() = default;
  Lease(Lease&& other) noexcept = default;
  Lease& operator=(Lease&& other) noexcept;
  ~Lease();

  explicit operator bool() const { return budget_ != nullptr; }
  // Null for a budget that only counts.
  [[nodiscard]] std::byte* get() const { return budget_ != nullptr ? data_ : nullptr; }

 private:
  friend class Budget;
  Lease(std::shared_ptr<Budget> budget, std::byte* data, std::size_t bytes)
      : budget_(std::move(budget)), data_(data), bytes_(bytes) {}

  std::shared_ptr<Budget> budget_;
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
};

// Lends a fixed number of bytes, strictly in the order of asking, so that small requests cannot
// starve a large one. Thread-safe.
class Budget : public std::enable_shared_from_this<Budget> {
 public:
  // Every loan is a multiple of this, and starts at a multiple of it in a pool.
  static constexpr std::size_t kGrain = 512;  // What a texture needs.
  static constexpr std::size_t WholeGrains(std::size_t bytes) { return RoundUp(bytes, kGrain); }

  // A place in the queue.
  using Ticket = std::uint64_t;

  // Lends parts of `arena`.
  static std::shared_ptr<Budget> Pool(std::shared_ptr<std::byte[]> arena, std::size_t capacity);
  // Allocates each loan that does not fit in `kept` bytes. Those are used again and again, which
  // spares their page faults.
  static std::shared_ptr<Budget> Heap(std::size_t capacity, std::size_t kept = 0);
  // Only counts.
  static std::shared_ptr<Budget> Quota(std::size_t capacity);

  // Calls `granted` when the bytes are free: here, or on the thread that frees them, so it must not
  // block. Its lease is empty if the system then has no memory left. What it throws is dropped.
  // `bytes` is at most the capacity.
  Ticket Request(std::size_t bytes, std::function<void(Lease)> granted);

  // The bytes, if they are free and nobody waits. Throws if the system has no memory left.
  std::optional<Lease> TryLend(std::size_t bytes);

  // Lets those behind a request move up. Does nothing if it has been granted.
  void Withdraw(Ticket ticket) noexcept;

  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] std::size_t lent() const;
  [[nodiscard]] std::size_t waiting() const;  // Requests.

 private:
  friend class Lease;
  enum class Kind { kPool, kHeap, kQuota };
  struct Waiter {
    std::size_t bytes = 0;
    std::function<void(Lease)> granted;
  };

  Budget(Kind kind, std::size_t capacity, std::shared_ptr<std::byte[]> arena = nullptr,
         std::size_t arena_bytes = 0);
  // With the mutex held. A throw changes nothing.
  std::optional<Lease> LendIfFree(std::size_t bytes);
  void Return(std::byte* data, std::size_t bytes) noexcept;
  void Grant(std::unique_lock<std::mutex> lock) noexcept;

  Kind kind_;
  std::size_t capacity_;
  std::shared_ptr<std::byte[]> arena_;
  std::size_t arena_bytes_;
  mutable std::mutex mutex_;
  std::size_t lent_ = 0;
  FirstFitAllocator allocator_;  // Of the arena.
  std::map<Ticket, Waiter> waiting_;
  Ticket next_ticket_ = 0;
  bool granting_ = false;
};

}  // namespace sluice::server
