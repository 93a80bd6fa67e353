#pragma once

#include <malloc.h>
#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>

namespace sluice {

// Has malloc reuse large buffers; call it once, in `main`. Buffers for chunks and files come and go
// thousands of times a second. By default glibc returns each to the system, and the page faults of
// the next one cost as much as filling it.
inline void KeepFreedBuffers() {
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

// Allocates huge pages where the system has them, as pinning and freeing those takes half the
// time that small pages do.
inline std::shared_ptr<std::byte[]> AllocatePages(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::size_t whole = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  void* memory = std::aligned_alloc(kHugePage, whole);
  if (memory == nullptr) throw std::bad_alloc();
  madvise(memory, whole, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(memory), std::free};
}

}  // namespace sluice
