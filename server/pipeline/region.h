#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "kernels/backend.h"

namespace sluice::server {

// Host memory that is pinned once, when a lane first copies pixels in it: the pool, or memory that
// a client shares. A client may write at any time, so nothing is parsed where it lies. Thread-safe.
class Region {
 public:
  Region(std::shared_ptr<std::byte> mapping, std::size_t bytes)
      : mapping_(std::move(mapping)), bytes_(bytes) {}

  [[nodiscard]] std::byte* data() const { return mapping_.get(); }

  // Throws kBadRequest, naming `what`, unless that part is aligned and within the region.
  [[nodiscard]] std::span<std::byte> Part(std::uint64_t offset, std::uint64_t bytes,
                                          const char* what) const;

  // Slow the first time.
  void Pin(const Backend& backend);

 private:
  std::shared_ptr<std::byte> mapping_;
  std::size_t bytes_;
  std::once_flag pinned_;
  std::shared_ptr<void> pin_;  // Ends before the mapping.
};

// Where a client has put an image, and where it wants the result. Not yet checked.
struct SharedPlaces {
  std::shared_ptr<Region> region;
  std::optional<std::uint64_t> input_offset;  // Unset: the input comes in chunks.
  std::uint64_t room_offset = 0;
  std::uint64_t room_bytes = 0;
};

// The same, checked.
struct SharedParts {
  std::shared_ptr<Region> region;
  std::byte* input = nullptr;
  std::span<std::byte> room;
};

// Throws kBadRequest.
SharedParts CheckPlaces(const SharedPlaces& places, std::uint64_t input_bytes);

}  // namespace sluice::server
