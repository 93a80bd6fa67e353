#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// Counts the blocks in a baseline JPEG scan, at a fifth of the cost of decoding it. A GPU decodes
// a scan that is cut short or has a piece missing without a word.
namespace sluice::codecs {

// As a DHT segment gives it.
struct HuffmanCode {
  std::array<std::uint8_t, 16> counts{};  // Of the codes of 1 to 16 bits.
  std::array<std::uint8_t, 256> symbols{};
};

struct ScanLayout {
  // Blocks that follow each other in a unit, and share their codes.
  struct Run {
    int blocks = 0;
    HuffmanCode dc;
    HuffmanCode ac;
  };

  std::vector<Run> unit;  // At most ten blocks in all.
  std::size_t units = 0;
  std::size_t restart_interval = 0;  // In units. Zero: none.
};

// `data` begins after the scan's header. Returns the bytes up to and with the end-of-image marker,
// or nothing unless every block is there, in valid codes.
std::optional<std::size_t> WholeScanBytes(std::span<const std::byte> data,
                                          const ScanLayout& layout);

}  // namespace sluice::codecs
