#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace sluice {

// An image between two stages of a plan. Stages are numbered in the order in which they run.
struct Intermediate {
  std::size_t bytes = 0;
  int written_in = 0;
  int last_read_in = 0;
};

// Where a plan's intermediates lie in one block of memory.
struct BufferLayout {
  // They come in the order in which they are written. Each takes over the place of an earlier one
  // of its size that nothing reads any more.
  explicit BufferLayout(std::span<const Intermediate> images = {});

  std::vector<std::size_t> offsets;
  std::size_t bytes = 0;
};

}  // namespace sluice
