#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "kernels/backend.h"

namespace sluice::server {

// Host memory that is pinned once, when a lane first copies pixels in it: the pool, or a region
// that a client shares. Thread-safe.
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

 private:
  std::shared_ptr<std::byte> mapping_;
  std::size_t size_;
  std::once_flag pinned_;
  std::shared_ptr<void> pin_;  // Ends before the mapping.
};

}  // namespace sluice::server
