#pragma once

#include <array>
#include <cstdint>

// Steps over the Huffman codes of a baseline JPEG scan without decoding them. The CPU and the GPU
// run this same code. Positions are counted in bits from the start of the coded data. A scan is a
// series of minimum coded units (MCUs), each of a few blocks of 64 coefficients.
namespace sluice::codecs {

constexpr unsigned kBlockLength = 64;
// The advance of an end-of-block symbol: more than any other.
constexpr unsigned kEndOfBlock = 128;
constexpr int kLongestCode = 16;
constexpr int kWindowBits = 10;

// A Huffman table, as a DHT marker gives it.
struct HuffmanCode {
  std::array<std::uint8_t, kLongestCode> counts{};  // Of the codes of each length.
  std::array<std::uint8_t, 256> symbols{};
  bool is_dc = false;
};

// A step over one or more Huffman symbols, and the bits of their values.
struct alignas(4) HuffmanStep {
  std::uint8_t bits = 0;                      // Zero: no valid code.
  std::uint8_t advance = 0;                   // Through the block's coefficients.
  std::uint8_t lead = kBlockLength;           // The advance before the last symbol.
  std::uint8_t code_bits = kLongestCode + 1;  // Of the first symbol.
};

// The step over the one symbol at the top of `bits`, found without a lookup table.
constexpr HuffmanStep MatchSymbol(const HuffmanCode& code, std::uint32_t bits) {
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

// Long codes begin with ones. So the first half of a StepTable is indexed by the next window of
// bits, and its second half by the window that follows this many ones. Few codes are in neither.
constexpr int kTailOnes = kLongestCode - kWindowBits;
constexpr std::uint32_t kWindows = 1 << kWindowBits;
constexpr std::uint32_t kTailStart = ~std::uint32_t{0} << (32 - kTailOnes);

struct StepTable {
  HuffmanCode code;
  std::array<HuffmanStep, 2 * kWindows> steps;

  [[nodiscard]] constexpr HuffmanStep At(std::uint32_t bits) const {
    return steps[bits < kTailStart ? bits >> (32 - kWindowBits)
                                   : kWindows + (bits >> (32 - kLongestCode)) % kWindows];
  }
};

// How to step over an MCU, which is `blocks` blocks: first those of luma, then those of chroma.
struct ScanCodes {
  std::array<StepTable, 4> tables;  // DC and AC of luma, then of chroma.
  unsigned luma_blocks = 0;
  unsigned blocks = 0;
};

// If an MCU begins at the position `from`, then `mcus` valid ones lie between there and `to`.
struct McuRun {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint32_t mcus = 0;
};

// A walk always finishes its MCU, so it may read this many words past the end of the data.
constexpr unsigned kOverrunWords = 6 * kBlockLength + 2;

// Steps over whole MCUs until it is at or past `until`. An invalid code ends its block, and makes
// the count of MCUs zero. `words` holds the bits from the top of each word down.
constexpr McuRun WalkMcus(const ScanCodes& codes, const std::uint32_t* words, std::uint32_t from,
                          std::uint32_t until) {
  McuRun walked{from, from};
  bool valid = true;
  // One flat loop, so that the threads of a warp stay together.
  for (unsigned block = 0, position = 0; walked.to < until || block + position > 0;) {
    const std::uint32_t* at = words + walked.to / 32;
    const auto bits =
        static_cast<std::uint32_t>((std::uint64_t{at[0]} << 32 | at[1]) << (walked.to % 32) >> 32);
    const StepTable& table =
        codes.tables[(block < codes.luma_blocks ? 0 : 2) + (position > 0 ? 1 : 0)];
    HuffmanStep step = table.At(bits);
    // A code that the table lacks, or a block that may end within the window.
    if (position + step.lead >= kBlockLength) step = MatchSymbol(table.code, bits);
    walked.to += step.bits > 0 ? step.bits : 1;
    position = step.bits > 0 ? position + step.advance : kBlockLength + 1;
    if (position < kBlockLength) continue;
    valid = valid && (position == kBlockLength || position >= kEndOfBlock);
    position = 0;
    block = block + 1 == codes.blocks ? 0 : block + 1;
    walked.mcus += block == 0 ? 1 : 0;
  }
  if (!valid) walked.mcus = 0;
  return walked;
}

// A part of the scan that can be walked without knowing the rest. Huffman codes synchronise
// themselves: a walk from a wrong position meets the true boundaries after a few MCUs. So the walk
// starts early, at `sync_start`, and only what follows `begin` counts.
struct ScanSegment {
  std::uint32_t sync_start = 0;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

constexpr McuRun WalkSegment(const ScanCodes& codes, const std::uint32_t* words,
                             ScanSegment segment) {
  return WalkMcus(codes, words, WalkMcus(codes, words, segment.sync_start, segment.begin).to,
                  segment.end);
}

}  // namespace sluice::codecs
