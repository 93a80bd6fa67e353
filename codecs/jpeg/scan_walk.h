#pragma once

#include <array>
#include <cstdint>

// Steps over the Huffman codes of a baseline JPEG scan without decoding them. The CPU and the GPU
// run this same code. Places are counted in bits from the start of the coded words.
namespace sluice::codecs {

constexpr unsigned kBlockLength = 64;
constexpr unsigned kEndOfBlock = 128;  // An advance that no run of coefficients comes to.
constexpr int kLongestCode = 16;
constexpr int kWindowBits = 10;

// As a DHT segment gives it.
struct HuffmanCode {
  std::array<std::uint8_t, kLongestCode> counts{};  // Of the codes of each length.
  std::array<std::uint8_t, 256> symbols{};
  bool is_dc = false;
};

// One or more symbols, with the bits of their values.
struct alignas(4) Stride {
  std::uint8_t bits = 0;                      // Zero: no valid code.
  std::uint8_t advance = 0;                   // Through the block's coefficients.
  std::uint8_t lead = kBlockLength;           // The advance before the last symbol.
  std::uint8_t code_bits = kLongestCode + 1;  // Of the first symbol.
};

// The one symbol at the top of `bits`.
constexpr Stride MatchSymbol(const HuffmanCode& code, std::uint32_t bits) {
  std::uint32_t first_code = 0;
  unsigned first_symbol = 0;
  for (std::uint8_t length = 1; length <= kLongestCode; ++length) {
    const std::uint32_t index = (bits >> (32 - length)) - first_code;
    const std::uint8_t count = code.counts[length - 1];
    first_code = (first_code + count) << 1;
    if (index >= count) {
      first_symbol += count;
      continue;
    }
    const unsigned symbol = code.symbols[first_symbol + index];
    const unsigned zeros = symbol >> 4;
    const unsigned value_bits = symbol & 15;
    const bool ends_block = !code.is_dc && symbol == 0;
    const bool valid =
        code.is_dc ? symbol <= 11 : value_bits <= 10 && (value_bits > 0 || zeros % 15 == 0);
    if (!valid) return {.code_bits = length};
    return {static_cast<std::uint8_t>(length + value_bits),
            static_cast<std::uint8_t>(ends_block ? kEndOfBlock : zeros + 1), 0, length};
  }
  return {};
}

// Long codes begin with ones. So the table's first half goes by a window of bits, and its second
// half by the window that follows this many ones. Few codes are in neither.
constexpr int kTailOnes = kLongestCode - kWindowBits;
constexpr std::uint32_t kWindows = 1 << kWindowBits;
constexpr std::uint32_t kTailStart = ~std::uint32_t{0} << (32 - kTailOnes);

struct StrideTable {
  HuffmanCode code;
  std::array<Stride, 2 * kWindows> strides;

  [[nodiscard]] constexpr Stride At(std::uint32_t bits) const {
    return strides[bits < kTailStart ? bits >> (32 - kWindowBits)
                                     : kWindows + (bits >> (32 - kLongestCode)) % kWindows];
  }
};

// A unit is some blocks of luma, and then those of chroma.
struct ScanCodes {
  std::array<StrideTable, 4> tables;  // DC and AC of luma, then of chroma.
  unsigned luma_blocks = 0;
  unsigned blocks = 0;
};

// Whoever is at the start of a unit at `from` passes `units` valid ones to get to `to`.
struct Shortcut {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint32_t units = 0;
};

// A walk that starts a unit before the end of the data stays within this many words after it.
constexpr unsigned kOverrunWords = 6 * kBlockLength + 2;

// Passes whole units until it is at or past `until`. An invalid code ends its block, and leaves the
// result with no units. `words` holds the bits from the top of each word down.
constexpr Shortcut WalkUnits(const ScanCodes& codes, const std::uint32_t* words, std::uint32_t from,
                             std::uint32_t until) {
  Shortcut walked{from, from};
  bool valid = true;
  // One flat loop, so that the threads of a warp stay together.
  for (unsigned block = 0, position = 0; walked.to < until || block + position > 0;) {
    const std::uint32_t* at = words + walked.to / 32;
    const auto bits =
        static_cast<std::uint32_t>((std::uint64_t{at[0]} << 32 | at[1]) << (walked.to % 32) >> 32);
    const StrideTable& table =
        codes.tables[(block < codes.luma_blocks ? 0 : 2) + (position > 0 ? 1 : 0)];
    Stride stride = table.At(bits);
    // A code that the table lacks, or a block that may end within the window.
    if (position + stride.lead >= kBlockLength) stride = MatchSymbol(table.code, bits);
    walked.to += stride.bits > 0 ? stride.bits : 1;
    position = stride.bits > 0 ? position + stride.advance : kBlockLength + 1;
    if (position < kBlockLength) continue;
    valid = valid && (position == kBlockLength || position >= kEndOfBlock);
    position = 0;
    block = block + 1 == codes.blocks ? 0 : block + 1;
    walked.units += block == 0 ? 1 : 0;
  }
  if (!valid) walked.units = 0;
  return walked;
}

// A part of the data that can be walked without knowing the rest. A walk from a guessed place falls
// in with the true one after a few units, so it takes a run-up.
struct Stretch {
  std::uint32_t run_up = 0;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

constexpr Shortcut WalkStretch(const ScanCodes& codes, const std::uint32_t* words,
                               Stretch stretch) {
  return WalkUnits(codes, words, WalkUnits(codes, words, stretch.run_up, stretch.begin).to,
                   stretch.end);
}

}  // namespace sluice::codecs
