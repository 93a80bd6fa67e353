#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>

#include "common/base/descriptor.h"
#include "common/base/first_fit_allocator.h"
#include "sluice/bytes.h"

namespace sluice::client {

// A sealed memfd, handed out in parts. The lowest gap that fits is taken, so that few pages are
// ever touched. It stays mapped while any part lives. Thread-safe.
class SharedRegion : public std::enable_shared_from_this<SharedRegion> {
 public:
  // A part that a server may write to. Unless Reclaim is called it is never used again, as a
  // server whose stream was lost may still be at work on it.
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

  // Every part is a multiple of this: a whole number of cache lines, and aligned for the server.
  static constexpr std::size_t Rounded(std::size_t size) { return (size + 255) / 256 * 256; }

  // Null where the system refuses.
  static std::shared_ptr<SharedRegion> Create(std::size_t size);
  ~SharedRegion();

  [[nodiscard]] int descriptor() const { return file_.get(); }
  // Where `bytes` begin, if they are one aligned piece of this region.
  [[nodiscard]] std::optional<std::size_t> OffsetOf(const Bytes& bytes) const;

  // Never blocks. Buffers get half of the region at most, so that their results find room.
  std::optional<Buffer> Allocate(std::size_t size);

  // Empty where there is no gap. Given a `stop`, it first waits a while for results to be
  // dropped: a full region holds enough work, and chunks would cost more than the wait.
  Loan Lend(std::size_t size, const std::stop_token& stop = {});

 private:
  SharedRegion(Descriptor file, std::span<std::byte> memory);

  // Frees the part, and takes it off `account`, when the result ends.
  std::shared_ptr<const void> Owner(std::size_t offset, std::size_t size, std::size_t& account);

  const Descriptor file_;
  const std::span<std::byte> memory_;

  std::mutex mutex_;
  std::condition_variable_any freed_;
  FirstFitAllocator allocator_;
  std::size_t buffer_bytes_ = 0;
  std::size_t image_bytes_ = 0;  // In loans, and in the results that they became.
  std::size_t lost_bytes_ = 0;
  bool wait_timed_out_ = false;  // And nothing has been dropped since.
};

}  // namespace sluice::client
