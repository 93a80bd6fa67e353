#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "codecs/jpeg/scan_walk.h"

// Counts the blocks in a baseline JPEG scan. A GPU's decoder fills in for those that are missing,
// without a word.
namespace sluice::codecs {

struct ScanLayout {
  std::array<HuffmanCode, 4> codes;  // As in ScanCodes.
  unsigned luma_blocks = 0;
  unsigned blocks = 0;  // In a unit: at most 6.
  std::size_t units = 0;
  std::size_t restart_interval = 0;  // In units. Zero: none.
};

// Gives WalkStretch of each stretch. That is nearly all the work, and a GPU does it side by side.
using StretchWalker = std::function<std::vector<Shortcut>(const ScanCodes& codes,
                                                          std::span<const std::uint32_t> words,
                                                          std::span<const Stretch> stretches)>;

// `data` begins after the scan's header. Returns the bytes up to and with the end-of-image marker,
// or nothing unless every block is there, in valid codes. What the shortcuts leave out is walked
// here, so the answer does not depend on how well a run-up guesses.
std::optional<std::size_t> WholeScanBytes(std::span<const std::byte> data, const ScanLayout& layout,
                                          const StretchWalker& walk);

}  // namespace sluice::codecs
