#include "server/pipeline/region.h"

#include <spdlog/spdlog.h>

#include <format>

namespace sluice::server {
namespace {

constexpr std::uint64_t kAlignment = 16;

}  // namespace

std::span<std::byte> Region::Part(std::uint64_t offset, std::uint64_t bytes,
                                  const char* what) const {
  if (offset > bytes_ || bytes > bytes_ - offset) {
    throw Error(Reason::kBadRequest,
                std::format("{} of {} bytes at offset {} is outside the shared region of {} bytes",
                            what, bytes, offset, bytes_));
  }
  if (offset % kAlignment != 0) {
    throw Error(Reason::kBadRequest,
                std::format("{} is at offset {} of the shared region, not at a multiple of {}",
                            what, offset, kAlignment));
  }
  return {mapping_.get() + offset, bytes};
}

void Region::Pin(const Backend& backend) {
  if (!backend.pins()) return;
  std::call_once(pinned_, [&] {
    try {
      pin_ = backend.Pin({mapping_.get(), bytes_});
    } catch (const Error& error) {
      spdlog::warn("{} MiB stay pageable, which is slower: {}", bytes_ >> 20, error.what());
    }
  });
}

SharedParts CheckPlaces(const SharedPlaces& places, std::uint64_t input_bytes) {
  const Region& region = *places.region;
  SharedParts parts{
      .region = places.region,
      .room = region.Part(places.room_offset, places.room_bytes, "the result's room")};
  if (!places.input_offset) return parts;
  parts.input = region.Part(*places.input_offset, input_bytes, "the image").data();
  if (!parts.room.empty() && parts.input < parts.room.data() + parts.room.size() &&
      parts.room.data() < parts.input + input_bytes) {
    throw Error(Reason::kBadRequest, "the result's room overlaps the image in the shared region");
  }
  return parts;
}

}  // namespace sluice::server
