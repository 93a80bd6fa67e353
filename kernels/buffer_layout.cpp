#include "kernels/buffer_layout.h"

#include <algorithm>
#include <utility>

namespace sluice {

BufferLayout::BufferLayout(std::span<const Intermediate> images) {
  std::vector<std::size_t> holders;  // The latest image in each place.
  for (const Intermediate& image : images) {
    const auto spent = std::ranges::find_if(holders, [&](std::size_t holder) {
      return images[holder].last_read_in < image.written_in && images[holder].bytes == image.bytes;
    });
    if (spent != holders.end()) {
      offsets.push_back(offsets[std::exchange(*spent, offsets.size())]);
    } else {
      holders.push_back(offsets.size());
      offsets.push_back(std::exchange(bytes, bytes + image.bytes));
    }
  }
}

}  // namespace sluice
