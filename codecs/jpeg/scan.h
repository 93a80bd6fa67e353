#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "codecs/jpeg/scan_walk.h"

// A baseline JPEG's one scan, without libjpeg, which makes up the blocks that are missing.
namespace sluice::codecs {

// The most bytes after a scan's last block that are taken for padding, as some cameras write.
constexpr std::size_t kMaxScanPadding = 8;

struct PlainScan {
  jpeg::McuLayout layout{};
  jpeg::ScanCodes codes{};
  std::uint32_t restart_interval = 0;  // In MCUs. Without restart markers, all of them.

  // As jpeg::Scan takes them.
  std::vector<std::uint32_t> words;
  std::vector<std::uint32_t> interval_ends;
  std::size_t file_bytes = 0;  // Up to and with the end-of-image marker.

  // Sets those three from `data`, which begins after the scan's header. False unless the codes are
  // valid, and the restart markers are all there, in order, and before the end-of-image marker.
  bool Unstuff(std::span<const std::byte> data);
};

struct WholeScan {
  std::size_t spare_bytes = 0;    // Between the last block and the end-of-image marker.
  bool padded_with_ones = false;  // As an encoder fills the last block's last byte.
};

// Nothing unless every block is there, in valid codes.
std::optional<WholeScan> ValidateScan(const PlainScan& plain);

}  // namespace sluice::codecs
