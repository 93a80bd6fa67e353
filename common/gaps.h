#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>

namespace sluice {

// The free parts of a span of memory. First-fit, so that the pages in use stay few. Not
// thread-safe.
class Gaps {
 public:
  explicit Gaps(std::size_t size) : sizes_by_offset_{{0, size}} {}

  // The offset of `size` bytes, which are then no longer free.
  std::optional<std::size_t> Take(std::size_t size) {
    const auto gap =
        std::ranges::find_if(sizes_by_offset_, [&](const auto& it) { return it.second >= size; });
    if (gap == sizes_by_offset_.end()) return std::nullopt;
    const auto [offset, gap_size] = *gap;
    sizes_by_offset_.erase(gap);
    if (gap_size > size) sizes_by_offset_[offset + size] = gap_size - size;
    return offset;
  }

  // Frees bytes that were taken, at least one, and joins them to their free neighbours.
  void Add(std::size_t offset, std::size_t size) {
    if (const auto after = sizes_by_offset_.extract(offset + size)) size += after.mapped();
    const auto next = sizes_by_offset_.lower_bound(offset);
    const auto before = next == sizes_by_offset_.begin() ? sizes_by_offset_.end() : std::prev(next);
    if (before != sizes_by_offset_.end() && before->first + before->second == offset) {
      before->second += size;
    } else {
      sizes_by_offset_[offset] = size;
    }
  }

 private:
  std::map<std::size_t, std::size_t> sizes_by_offset_;
};

}  // namespace sluice
