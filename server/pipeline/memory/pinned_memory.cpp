#include "server/pipeline/memory/pinned_memory.h"

#include <spdlog/spdlog.h>
#include <sys/mman.h>

#include <algorithm>

namespace sluice::server {

void PinnedMemory::Pin(const Backend& backend) {
  if (!backend.pins()) return;
  std::call_once(pinned_, [&] {
    // The driver would otherwise fault the pages in under its lock, which stops the GPU's work.
    constexpr int kPopulateWritable = 23;  // Older headers lack MADV_POPULATE_WRITE.
    // Each call blocks the process's mappings.
    constexpr std::size_t kPiece = std::size_t{2} << 20;
    for (std::size_t at = 0; at < size_; at += kPiece) {
      madvise(mapping_.get() + at, std::min(kPiece, size_ - at), kPopulateWritable);
    }
    try {
      pin_ = backend.Pin(bytes());
    } catch (const Error& error) {
      spdlog::warn("{} MiB stay pageable, which is slower: {}", size_ >> 20, error.what());
    }
  });
}

}  // namespace sluice::server
