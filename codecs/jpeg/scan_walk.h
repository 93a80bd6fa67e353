#pragma once

#include <array>
#include <cstdint>

#include "codecs/compression/huffman.h"

// Reads the Huffman codes of a baseline JPEG scan, on the CPU or a GPU. A scan is a series of
// minimum coded units (MCUs), each of a few blocks of 64 coefficients. Restart markers divide it
// into intervals. Places are counted in bits from its start, without those markers and stuffed
// zeros.
namespace sluice::codecs::jpeg {

constexpr unsigned kBlockLength = 64;

// Where the coefficient at this place of the zigzag lies, row by row.
constexpr unsigned NaturalPlace(unsigned zigzag) {
  const bool mirrored = zigzag >= kBlockLength / 2;
  unsigned along = mirrored ? kBlockLength - 1 - zigzag : zigzag;
  unsigned diagonal = 0;
  while (along > diagonal) along -= ++diagonal;
  const unsigned row = diagonal % 2 != 0 ? along : diagonal - along;
  const unsigned place = 8 * row + diagonal - row;
  return mirrored ? kBlockLength - 1 - place : place;
}

// As a DHT segment gives it.
struct HuffmanCode {
  std::array<std::uint8_t, kLongestHuffmanCode> counts;  // Of the codes of each length.
  std::array<std::uint8_t, 256> symbols;
};
using ScanCodes = std::array<HuffmanCode, 4>;  // For DC and AC of luma, and then of chroma.

// An MCU has the blocks of luma, and then one for each other component.
struct McuLayout {
  std::uint32_t components;
  std::uint32_t luma_across;  // 1 or 2.
  std::uint32_t luma_down;
  std::uint32_t width;  // Of the picture.
  std::uint32_t height;

  [[nodiscard]] constexpr std::uint32_t luma_blocks() const { return luma_across * luma_down; }
  [[nodiscard]] constexpr std::uint32_t blocks() const { return luma_blocks() + components - 1; }
  [[nodiscard]] constexpr std::uint32_t across() const {
    return (width - 1) / (8 * luma_across) + 1;
  }
  [[nodiscard]] constexpr std::uint32_t down() const { return (height - 1) / (8 * luma_down) + 1; }
  [[nodiscard]] constexpr std::uint32_t all_blocks() const { return across() * down() * blocks(); }
  [[nodiscard]] constexpr unsigned ComponentOf(unsigned block_in_mcu) const {
    return block_in_mcu < luma_blocks() ? 0 : block_in_mcu - luma_blocks() + 1;
  }

  // A block's place among those of its component.
  struct Block {
    unsigned component;
    std::uint32_t x;
    std::uint32_t y;
  };
  // By its place in the scan.
  [[nodiscard]] constexpr Block BlockAt(std::uint32_t index) const {
    const std::uint32_t x = index / blocks() % across();
    const std::uint32_t y = index / blocks() / across();
    const unsigned inner = index % blocks();
    if (inner >= luma_blocks()) return {ComponentOf(inner), x, y};
    return {0, x * luma_across + inner % luma_across, y * luma_down + inner / luma_across};
  }
};

struct DecodingTable {
  static constexpr unsigned kFastBits = 11;

  // The code is one that libjpeg accepts.
  template <class AnyTeam>
  SLUICE_HOST_DEVICE void Build(const AnyTeam& team, const HuffmanCode& code) {
    team.For(256, [&](unsigned i) { symbols[i] = code.symbols[i]; });
    team.One([&] {
      std::uint32_t first_code = 0;
      std::uint32_t first_symbol = 0;
      for (unsigned i = 0; i < kLongestHuffmanCode; ++i, first_code *= 2) {
        offsets[i] = first_symbol - first_code;
        first_code += code.counts[i];
        first_symbol += code.counts[i];
        limits[i] = first_code << (kLongestHuffmanCode - 1 - i);
      }
    });
    team.For(1 << kFastBits,
             [&](unsigned i) { fast[i] = Search(i << (32 - kFastBits), 0, kFastBits); });
  }

  // For the code at the top of `bits`: 256 times its length, plus its symbol. Zero if there is
  // none.
  [[nodiscard]] SLUICE_HOST_DEVICE unsigned Decode(std::uint32_t bits) const {
    const unsigned entry = fast[bits >> (32 - kFastBits)];
    return entry != 0 ? entry : Search(bits, kFastBits, kLongestHuffmanCode);
  }

  [[nodiscard]] SLUICE_HOST_DEVICE unsigned Search(std::uint32_t bits, unsigned longer_than,
                                                   unsigned longest) const {
    for (unsigned i = longer_than; i < longest; ++i) {
      if (bits >> 16 < limits[i]) return 256 * (i + 1) + symbols[offsets[i] + (bits >> (31 - i))];
    }
    return 0;
  }

  std::uint32_t limits[kLongestHuffmanCode];   // Past the codes of each length, in 16 bits.
  std::uint32_t offsets[kLongestHuffmanCode];  // From a code to its symbol's place.
  std::uint8_t symbols[256];
  std::uint16_t fast[1 << kFastBits];
};

// The start of a block.
struct ScanPlace {
  std::uint32_t bit;
  std::uint32_t block_in_mcu;

  constexpr bool operator==(const ScanPlace&) const = default;
};

struct Scan {
  // A walk always finishes its block, so this many words must follow the last interval.
  static constexpr unsigned kOverrunWords = kBlockLength + 4;

  McuLayout layout;
  const std::uint32_t* words;
  const std::uint32_t* interval_ends;
  std::uint32_t intervals;

  // Walks whole blocks until it is at or past `until`, which is within the scan, and tells the
  // sink:
  //
  //   Dc(component, difference), Ac(zigzag place, value)
  //   Fail()                     for a wrong code, or a block that overruns its interval
  //   bool EndBlock(restarts)    whether only padding was left of the interval; false stops the
  //   walk
  //
  // It is one flat loop, so that the lanes of a warp stay together.
  template <class Sink>
  SLUICE_HOST_DEVICE ScanPlace Walk(const DecodingTable* tables, ScanPlace at, std::uint32_t until,
                                    Sink& sink) const {
    if (at.bit >= until) return at;
    std::uint32_t interval = FirstAbove(interval_ends, intervals, at.bit);
    std::uint32_t end = interval_ends[interval];
    Bits bits(words, at.bit);
    for (unsigned k = 0; k > 0 || at.bit < until;) {
      const unsigned component = layout.ComponentOf(at.block_in_mcu);
      const unsigned used =
          Step(tables[(component > 0 ? 2 : 0) + (k > 0 ? 1 : 0)], bits.Peek(), component, k, sink);
      bits.Skip(used);
      at.bit += used;
      if (k < kBlockLength) continue;
      k = 0;
      at.block_in_mcu = at.block_in_mcu + 1 < layout.blocks() ? at.block_in_mcu + 1 : 0;
      if (at.bit > end) sink.Fail();
      // Padding is ones, which no code is.
      const std::uint32_t left = end - at.bit;
      const bool restarts = at.bit > end || (at.block_in_mcu == 0 && left < 8 &&
                                             ~bits.Peek() >> 24 >> (8 - left) == 0);
      if (restarts) {
        at = {end, 0};
        bits = Bits(words, end);
        if (++interval < intervals) end = interval_ends[interval];
      }
      if (!sink.EndBlock(restarts)) break;
    }
    return at;
  }

  // Reads from the highest bit of each byte.
  class Bits {
   public:
    SLUICE_HOST_DEVICE Bits(const std::uint32_t* words, std::uint32_t place)
        : next_(words + place / 32) {
      Peek();
      Skip(place % 32);
    }

    SLUICE_HOST_DEVICE std::uint32_t Peek() {
      if (held_ < 32) {
        buffer_ |= std::uint64_t{ReverseBytes(*next_++)} << (32 - held_);
        held_ += 32;
      }
      return buffer_ >> 32;
    }
    SLUICE_HOST_DEVICE void Skip(unsigned bits) {
      buffer_ <<= bits;
      held_ -= bits;
    }

   private:
    const std::uint32_t* next_;
    std::uint64_t buffer_ = 0;
    unsigned held_ = 0;
  };

  // Reads one symbol and its value, and moves `k` along the zigzag. Returns their bits.
  template <class Sink>
  SLUICE_HOST_DEVICE static unsigned Step(const DecodingTable& table, std::uint32_t bits,
                                          unsigned component, unsigned& k, Sink& sink) {
    const unsigned entry = table.Decode(bits);
    const unsigned length = entry > 0 ? entry / 256 : 1;
    const unsigned size = entry % 16;
    const unsigned zeros = entry / 16 % 16;
    const int number = static_cast<int>(bits << length >> 1 >> (31 - size));
    const int value = 2 * number >> size != 0 ? number : number + 1 - (1 << size);
    bool sound = entry > 0;
    if (k == 0) {
      sound &= size <= 11;
      sink.Dc(component, value);
      k = 1;
    } else if (size > 0 || zeros == 15) {
      k += zeros + 1;
      sound &= size <= 10 && k <= kBlockLength;
      if (k <= kBlockLength) sink.Ac(k - 1, value);
    } else {
      sound &= zeros == 0;
      k = kBlockLength;
    }
    if (!sound) sink.Fail();
    return length + size;
  }
};

}  // namespace sluice::codecs::jpeg
