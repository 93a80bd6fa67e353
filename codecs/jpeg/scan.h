#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "codecs/jpeg/scan_walk.h"

// Validates a baseline JPEG scan by counting its blocks. A GPU's decoder would make up those that
// are missing, and report success.
namespace sluice::codecs {

struct ScanLayout {
  std::array<HuffmanCode, 4> codes;  // As in ScanCodes.
  unsigned luma_blocks = 0;
  unsigned blocks = 0;  // In an MCU: at most 6.
  std::size_t mcus = 0;
  std::size_t restart_interval = 0;  // In MCUs. Zero: none.
};

// Returns WalkSegment of each segment. That is nearly all the work, and a GPU does it in parallel.
using SegmentWalker =
    std::function<std::vector<McuRun>(const ScanCodes& codes, std::span<const std::uint32_t> words,
                                      std::span<const ScanSegment> segments)>;

// The most bytes after a scan's last block that are taken for padding, as some cameras write.
constexpr std::size_t kMaxScanPadding = 8;

struct WholeScan {
  std::size_t file_bytes = 0;     // Up to and with the end-of-image marker.
  std::size_t spare_bytes = 0;    // Between the last block and that marker.
  bool padded_with_ones = false;  // As an encoder fills the last block's last byte.
};

// `data` begins after the scan's header. Gives nothing unless every block is there, in valid codes,
// and an end-of-image marker follows. Whatever the walker's runs leave out is walked here, so the
// answer does not depend on whether its segments synchronised.
std::optional<WholeScan> ValidateScan(std::span<const std::byte> data, const ScanLayout& layout,
                                      const SegmentWalker& walk);

}  // namespace sluice::codecs
