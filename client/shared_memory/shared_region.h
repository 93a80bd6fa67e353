#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>

#include "common/base/arithmetic.h"
#include "common/base/descriptor.h"
#include "common/base/first_fit_allocator.h"
#include "sluice/bytes.h"

namespace sluice::client {

// The memory that a job shares with a server: a sealed memfd, handed out in blocks. Allocation is
// first-fit, so that few pages are ever touched. It stays mapped while any block lives.
// Thread-safe.
class SharedRegion : public std::enable_shared_from_this<SharedRegion> {
 public:
  // A block that is lent to a server, which may write to it. Unless Reclaim is called it is never
  // used again, as a server whose stream was lost may still be writing.
  class Loan {
   public:
    Loan() = default;
    Loan(Loan&&) noexcept = default;
    Loan& operator=(Loan&& other) noexcept;
    ~Loan();

    explicit operator bool() const { return region_ != nullptr; }
    [[nodiscard]] std::size_t offset() const { return offset_; }
    [[nodiscard]] std::span<std::byte> data() const;

    // Ends the loan. Its first `length` bytes are kept for as long as the result lives.
    Bytes Reclaim(std::size_t length);

   private:
    friend class SharedRegion;

    std::shared_ptr<SharedRegion> region_;
    std::size_t offset_ = 0;
    std::size_t size_ = 0;
  };

  // The size of the block for `size` bytes: whole cache lines, and aligned as the server requires.
  static constexpr std::size_t Rounded(std::size_t size) { return RoundUp(size, 256); }

  // Returns null where the system refuses the memory.
  static std::shared_ptr<SharedRegion> Create(std::size_t size);
  ~SharedRegion();

  [[nodiscard]] int descriptor() const { return file_.get(); }
  // Where `bytes` begin, if they are one aligned piece of this region.
  [[nodiscard]] std::optional<std::size_t> OffsetOf(const Bytes& bytes) const;

  // Allocates a buffer for an input, without blocking. Such buffers get half of the region at most,
  // so that their results fit too.
  std::optional<Buffer> Allocate(std::size_t size);

  // Returns an empty loan where no free block is large enough. Given a `stop`, it first waits a
  // while for the user to drop results: a full region holds enough work to keep the server busy,
  // and chunks would cost more than the wait.
  Loan Lend(std::size_t size, const std::stop_token& stop = {});

 private:
  SharedRegion(Descriptor file, std::span<std::byte> memory);

  // An owner for a block. When its last reference goes, it frees the block and subtracts it from
  // `account`.
  std::shared_ptr<const void> Owner(std::size_t offset, std::size_t size, std::size_t& account);

  const Descriptor file_;
  const std::span<std::byte> memory_;

  std::mutex mutex_;
  std::condition_variable_any freed_;
  FirstFitAllocator allocator_;
  std::size_t buffer_bytes_ = 0;
  std::size_t image_bytes_ = 0;  // In loans, and in the results that they became.
  // The bytes of loans that were never reclaimed.
  std::size_t lost_bytes_ = 0;
  // Set when Lend has waited in vain, so that it does not wait again until a result is dropped.
  bool wait_timed_out_ = false;
};

}  // namespace sluice::client
