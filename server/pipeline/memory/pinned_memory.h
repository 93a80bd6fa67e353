#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "kernels/backend.h"

namespace sluice::server {

// Host memory that is pinned once, when that pays: the pool, or a region that a client shares.
// Thread-safe.
class PinnedMemory {
 public:
  PinnedMemory(std::shared_ptr<std::byte> mapping, std::size_t size)
      : mapping_(std::move(mapping)), size_(size) {}

  [[nodiscard]] std::span<std::byte> bytes() const { return {mapping_.get(), size_}; }
  [[nodiscard]] bool Holds(const std::byte* byte) const {
    return !std::less()(byte, mapping_.get()) && std::less()(byte, mapping_.get() + size_);
  }

  // Slow the first time. Memory that cannot be pinned stays pageable.
  void Pin(const Backend& backend);

  // Counts bytes that a GPU copies in it. True for one call only: the one with which they have come
  // to its size, and so have cost about what pinning does.
  bool CountCopied(std::size_t bytes) {
    const std::size_t before = copied_.fetch_add(bytes);
    return before < size_ && before + bytes >= size_;
  }

 private:
  std::shared_ptr<std::byte> mapping_;
  std::size_t size_;
  std::atomic<std::size_t> copied_ = 0;
  std::once_flag pinned_;
  std::shared_ptr<void> pin_;  // Ends before the mapping.
};

}  // namespace sluice::server
