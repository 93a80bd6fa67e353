#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "common/base/first_fit_allocator.h"

namespace sluice::server {

// Bytes on loan. They go back when the last copy ends, on any thread, even after the server has.
using Lease = std::shared_ptr<std::byte>;

// Lends a fixed number of bytes, strictly in the order of asking, so that small requests cannot
// starve a large one. Thread-safe.
class Budget : public std::enable_shared_from_this<Budget> {
 public:
  // Every loan is a multiple of this, and starts at a multiple of it in a pool.
  static constexpr std::size_t kGrain = 512;  // What a texture needs.
  static constexpr std::size_t WholeGrains(std::size_t bytes) {
    return (bytes + kGrain - 1) / kGrain * kGrain;
  }

  // A place in the line.
  using Ticket = std::uint64_t;

  // Lends parts of `arena`.
  static std::shared_ptr<Budget> Pool(std::shared_ptr<std::byte[]> arena, std::size_t capacity);
  // Allocates each loan. Its lease points nowhere if the system has no memory left.
  static std::shared_ptr<Budget> Heap(std::size_t capacity);
  // Only counts. Its leases point nowhere.
  static std::shared_ptr<Budget> Quota(std::size_t capacity);

  // Calls `granted` when the bytes are free: here, or on the thread that frees them, so it must not
  // block. `bytes` is at most the capacity.
  Ticket Request(std::size_t bytes, std::function<void(Lease)> granted);

  // The bytes, if they are free and nobody waits.
  std::optional<Lease> TryLend(std::size_t bytes);

  // Lets those behind a request move up. Does nothing if it has been granted.
  void Withdraw(Ticket ticket);

  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] std::size_t lent() const;
  [[nodiscard]] std::size_t waiting() const;  // Requests.

 private:
  enum class Kind { kPool, kHeap, kQuota };
  struct Loan {
    std::size_t bytes = 0;
    std::function<void(Lease)> granted;
    std::size_t offset = 0;
  };

  Budget(Kind kind, std::size_t capacity, std::shared_ptr<std::byte[]> arena);
  bool Reserve(Loan& loan);
  Lease LeaseOf(const Loan& loan);
  void Return(std::size_t offset, std::size_t bytes);
  void Grant(std::unique_lock<std::mutex> lock);

  Kind kind_;
  std::size_t capacity_;
  std::shared_ptr<std::byte[]> arena_;
  mutable std::mutex mutex_;
  std::size_t lent_ = 0;
  FirstFitAllocator allocator_;  // Of a pool.
  std::map<Ticket, Loan> waiting_;
  Ticket next_ticket_ = 0;
  bool granting_ = false;
};

}  // namespace sluice::server
