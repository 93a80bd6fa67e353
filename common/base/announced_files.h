#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sluice {

// The files of a stream's references that follow its recipe as chunks.
struct AnnouncedFiles {
  std::vector<std::uint64_t> lengths;
  // For each reference that has no file yet, in the recipe's order: the index of its length.
  std::vector<std::size_t> named;
};

}  // namespace sluice
