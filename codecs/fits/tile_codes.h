#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "codecs/codecs.h"
#include "sluice/status.h"

// The codes in which FITS compresses a tile of integers. They are decoded here because cfitsio's
// decoders read past the end of a damaged tile. Each gives exactly `count` numbers, in order, or
// throws kCorruptFile.
namespace sluice::codecs {

using TakeTileNumber = std::function<void(std::int32_t)>;

Error DamagedTile();

// `bytes` is the size of a number: 1, 2 or 4.
void DecodeRice(std::string_view tile, std::size_t count, std::size_t block_size, int bytes,
                const TakeTileNumber& take);
// IRAF's line lists, which are meant for masks.
void DecodePlio(std::string_view tile, std::size_t count, const TakeTileNumber& take);
// Holds 8 bytes for each number.
void DecodeHcompress(std::string_view tile, std::size_t count, bool smooth,
                     const TakeTileNumber& take, const Control& control);

// Reads a tile's bits, the highest of each byte first.
class TileBits {
 public:
  explicit TileBits(std::string_view bytes) : rest_(bytes) {}

  // Up to 32.
  std::uint32_t Take(int count) {
    while (held_ < count) Load();
    held_ -= count;
    const std::uint64_t taken = bits_ >> held_;
    bits_ ^= taken << held_;
    return static_cast<std::uint32_t>(taken);
  }

  // Takes the bits up to and with the next one, and returns the number of zeros.
  std::uint32_t TakeUnary() {
    std::uint32_t zeros = 0;
    for (; bits_ == 0; Load()) {
      zeros += held_;
      held_ = 0;
    }
    const int leading = held_ - std::bit_width(bits_);
    Take(leading + 1);
    return zeros + leading;
  }

  void SkipToByte() { Take(held_); }

 private:
  void Load() {
    if (rest_.empty()) throw DamagedTile();
    bits_ = bits_ << 8 | static_cast<std::uint8_t>(rest_.front());
    held_ += 8;
    rest_.remove_prefix(1);
  }

  std::string_view rest_;
  std::uint64_t bits_ = 0;
  int held_ = 0;  // Fewer than 8 between calls.
};

}  // namespace sluice::codecs
