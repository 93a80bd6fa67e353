#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

namespace sluice {

// Divides a span of memory. First fit keeps the pages in use few. Not thread-safe.
class FirstFitAllocator {
 public:
  explicit FirstFitAllocator(std::size_t size) : free_{{0, size}} {}

  // The offset of `size` bytes, at least one. A throw leaves the allocator as it was.
  std::optional<std::size_t> Allocate(std::size_t size) {
    const auto gap = std::ranges::find_if(free_, [&](const auto& it) { return it.second >= size; });
    if (gap == free_.end()) return std::nullopt;
    const std::size_t offset = gap->first;
    if (gap->second > size) free_.emplace(offset + size, gap->second - size);
    gap->second = size;
    used_.insert(free_.extract(gap));
    return offset;
  }

  // Frees all but the first `size` bytes of a block.
  void Shrink(std::size_t offset, std::size_t size) {
    std::size_t& held = used_.at(offset);
    if (size == held) return;
    if (size == 0) return Free(offset);
    used_.emplace(offset + size, held - size);
    held = size;
    Free(offset + size);
  }

  // Frees a block and joins it to its free neighbours. It allocates nothing, so a destructor may
  // call it.
  void Free(std::size_t offset) noexcept {
    const auto block = free_.insert(used_.extract(offset)).position;
    JoinWithNext(block);
    if (block != free_.begin()) JoinWithNext(std::prev(block));
  }

 private:
  using Blocks = std::map<std::size_t, std::size_t>;  // Sizes by offset.

  void JoinWithNext(Blocks::iterator block) {
    if (const auto next = free_.extract(block->first + block->second))
      block->second += next.mapped();
  }

  Blocks free_;
  Blocks used_;
};

}  // namespace sluice
