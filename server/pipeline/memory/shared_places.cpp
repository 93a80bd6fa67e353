#include "server/pipeline/memory/shared_places.h"

#include <format>

namespace sluice::server {
namespace {

constexpr std::uint64_t kAlignment = 16;

// Throws kBadRequest, naming `what`, unless that part is aligned and within the region.
std::span<std::byte> PartOf(std::span<std::byte> region, std::uint64_t offset, std::uint64_t bytes,
                            const char* what) {
  if (offset > region.size() || bytes > region.size() - offset) {
    throw Error(Reason::kBadRequest,
                std::format("{} of {} bytes at offset {} is outside the shared region of {} bytes",
                            what, bytes, offset, region.size()));
  }
  if (offset % kAlignment != 0) {
    throw Error(Reason::kBadRequest,
                std::format("{} is at offset {} of the shared region, not at a multiple of {}",
                            what, offset, kAlignment));
  }
  return region.subspan(offset, bytes);
}

}  // namespace

SharedParts CheckPlaces(const SharedPlaces& places, std::uint64_t input_bytes) {
  const std::span<std::byte> region = places.region->bytes();
  SharedParts parts{.region = places.region,
                    .result_buffer = PartOf(region, places.result_offset, places.result_bytes,
                                            "the result buffer")};
  if (!places.input_offset) return parts;
  parts.input = PartOf(region, *places.input_offset, input_bytes, "the image").data();
  if (!parts.result_buffer.empty() &&
      parts.input < parts.result_buffer.data() + parts.result_buffer.size() &&
      parts.result_buffer.data() < parts.input + input_bytes) {
    throw Error(Reason::kBadRequest, "the result buffer overlaps the image in the shared region");
  }
  return parts;
}

}  // namespace sluice::server
