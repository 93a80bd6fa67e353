#include "server/pipeline/memory/pinned_memory.h"

#include <spdlog/spdlog.h>

namespace sluice::server {

void PinnedMemory::Pin(const Backend& backend) {
  if (!backend.pins()) return;
  std::call_once(pinned_, [&] {
    try {
      pin_ = backend.Pin(bytes());
    } catch (const Error& error) {
      spdlog::warn("{} MiB stay pageable, which is slower: {}", size_ >> 20, error.what());
    }
  });
}

}  // namespace sluice::server
