#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "server/pipeline/memory/pinned_memory.h"

// The parts of a client's shared region that one image uses. A client may write there at any time,
// so nothing is parsed where it lies.
namespace sluice::server {

// Where a client has put an image, and where it wants the result. Not yet checked.
struct SharedPlaces {
  std::shared_ptr<PinnedMemory> region;
  std::optional<std::uint64_t> input_offset;  // Unset: the input comes in chunks.
  std::uint64_t result_offset = 0;
  std::uint64_t result_bytes = 0;
};

// The same, checked.
struct SharedParts {
  std::shared_ptr<PinnedMemory> region;
  std::byte* input = nullptr;
  std::span<std::byte> result_buffer;
};

// Throws kBadRequest.
SharedParts CheckPlaces(const SharedPlaces& places, std::uint64_t input_bytes);

}  // namespace sluice::server
