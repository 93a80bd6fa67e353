#pragma once

#include <cstdint>

#include "codecs/compression/deflate_alphabet.h"
#include "codecs/compression/huffman.h"

namespace sluice::codecs::deflate {

// The Huffman codes of one block that is being written, on the CPU or a GPU. A writer is anything
// with Put(value, bits), which packs from the lowest bit.
struct BlockCodes {
  // The arrays hold the length symbols, then those for distances, and then the header's.
  static constexpr unsigned kDistances = kLengthSymbols;
  static constexpr unsigned kHeader = kDistances + kDistanceSymbols;
  static constexpr unsigned kSymbols = kHeader + kHeaderSymbols;

  template <class AnyTeam>
  SLUICE_HOST_DEVICE void ClearCounts(const AnyTeam& team) {
    team.For(kSymbols, [&](unsigned symbol) { counts[symbol] = symbol == kEndOfBlock ? 1 : 0; });
  }

  // From the counts. Returns the bits of all the symbols, with their extra ones.
  template <class AnyTeam>
  SLUICE_HOST_DEVICE std::uint32_t FindLengths(const AnyTeam& team,
                                               unsigned longest = kLongestCode) {
    builder.FindLengths(team, counts, kLengthSymbols, longest, lengths);
    builder.FindLengths(team, counts + kDistances, kDistanceSymbols, longest, lengths + kDistances);
    return team.Sum([&](unsigned lane) {
      std::uint32_t bits = 0;
      for (unsigned symbol = lane; lane < 32 && symbol < kHeader; symbol += 32) {
        bits += counts[symbol] * (lengths[symbol] + ExtraBits(symbol));
      }
      return bits;
    });
  }

  // From the lengths. Returns the bits of the block's header.
  template <class AnyTeam>
  SLUICE_HOST_DEVICE std::uint32_t FindCodes(const AnyTeam& team) {
    team.One([&] { WalkHeader([&](unsigned symbol, unsigned) { ++counts[kHeader + symbol]; }); });
    builder.FindLengths(team, counts + kHeader, kHeaderSymbols, kLongestHeaderCode,
                        lengths + kHeader);
    team.One([&] {
      builder.FindCodes(lengths, kLengthSymbols, codes);
      builder.FindCodes(lengths + kDistances, kDistanceSymbols, codes + kDistances);
      builder.FindCodes(lengths + kHeader, kHeaderSymbols, codes + kHeader);
    });
    team.For(kSymbols, [&](unsigned symbol) {
      unsigned reversed = 0;
      for (unsigned i = 0; i < lengths[symbol]; ++i)
        reversed = 2 * reversed + (codes[symbol] >> i & 1);
      codes[symbol] = reversed;
    });
    std::uint32_t bits = 3 + 5 + 5 + 4 + 3 * HeaderLengths();
    for (unsigned symbol = 0; symbol < kHeaderSymbols; ++symbol) {
      bits += counts[kHeader + symbol] * (lengths[kHeader + symbol] + RepeatsOf(symbol).extra_bits);
    }
    return bits;
  }

  template <class Writer>
  SLUICE_HOST_DEVICE void PutHeader(Writer& writer, bool last) const {
    const unsigned header_lengths = HeaderLengths();
    writer.Put(2 * kDynamic + (last ? 1 : 0), 3);
    writer.Put(UsedLengthSymbols() - kEndOfBlock - 1, 5);
    writer.Put(UsedDistanceSymbols() - 1, 5);
    writer.Put(header_lengths - 4, 4);
    for (unsigned i = 0; i < header_lengths; ++i)
      writer.Put(lengths[kHeader + HeaderSymbolAt(i)], 3);
    WalkHeader([&](unsigned symbol, unsigned repeats) {
      PutSymbol(writer, kHeader + symbol, RepeatsOf(symbol), repeats);
    });
  }

  template <class Writer>
  SLUICE_HOST_DEVICE void PutSymbol(Writer& writer, unsigned symbol, Range range = {},
                                    unsigned number = 0) const {
    writer.Put(codes[symbol] | (number - range.first) << lengths[symbol],
               lengths[symbol] + range.extra_bits);
  }

  template <class Writer>
  SLUICE_HOST_DEVICE void PutMatch(Writer& writer, unsigned length, unsigned distance) const {
    const unsigned symbol = LengthSymbol(length);
    PutSymbol(writer, symbol, LengthsOf(symbol), length);
    const unsigned far = DistanceSymbol(distance);
    PutSymbol(writer, kDistances + far, DistancesOf(far), distance);
  }

  // Ends the block, which has `bits` before this, at a whole byte. Unless it is the last, that
  // takes an empty stored block, so that blocks which were written apart can be joined.
  template <class Writer>
  SLUICE_HOST_DEVICE void PutEnd(Writer& writer, std::uint32_t bits, bool last) const {
    PutSymbol(writer, kEndOfBlock);
    const unsigned type_bits = last ? 0 : 3;
    writer.Put(0, type_bits + (0 - bits - lengths[kEndOfBlock] - type_bits) % 8);
    if (!last) writer.Put(0xFFFF0000, 32);
  }

  // Of a block whose header and symbols have that many bits.
  static constexpr std::uint32_t BlockBytes(std::uint32_t bits, bool last) {
    return last ? (bits + 7) / 8 : (bits + 3 + 7) / 8 + 4;
  }

  static constexpr unsigned ExtraBits(unsigned symbol) {
    if (symbol <= kEndOfBlock) return 0;
    return (symbol < kDistances ? LengthsOf(symbol) : DistancesOf(symbol - kDistances)).extra_bits;
  }

  [[nodiscard]] constexpr unsigned UsedLengthSymbols() const {
    unsigned count = kLengthSymbols;
    while (lengths[count - 1] == 0) --count;
    return count;
  }
  [[nodiscard]] constexpr unsigned UsedDistanceSymbols() const {
    unsigned count = kDistanceSymbols;
    while (lengths[kDistances + count - 1] == 0) --count;
    return count;
  }
  [[nodiscard]] constexpr unsigned HeaderLengths() const {
    unsigned count = kHeaderSymbols;
    while (count > 4 && lengths[kHeader + HeaderSymbolAt(count - 1)] == 0) --count;
    return count;
  }

  static constexpr unsigned SymbolOfRun(unsigned length, unsigned run) {
    if (length > 0) return kRepeat;
    return run < 11 ? +kFewZeros : +kManyZeros;
  }

  // Calls `visit(symbol, repeats)` for each of the header's symbols.
  template <class Visit>
  SLUICE_HOST_DEVICE void WalkHeader(const Visit& visit) const {
    for (int part = 0; part < 2; ++part) {
      const unsigned first = part == 0 ? 0 : kDistances;
      const unsigned end = part == 0 ? UsedLengthSymbols() : kDistances + UsedDistanceSymbols();
      for (unsigned at = first, run = 0; at < end; at += run) {
        const unsigned length = lengths[at];
        unsigned most = length == 0 ? 138 : 1;
        if (length > 0 && at > first && lengths[at - 1] == length) most = 6;
        for (run = 1; run < most && at + run < end && lengths[at + run] == length;) ++run;
        if (run < 3) run = 1;
        run == 1 ? visit(length, 0) : visit(SymbolOfRun(length, run), run);
      }
    }
  }

  std::uint32_t counts[kSymbols];
  std::uint16_t codes[kSymbols];
  std::uint8_t lengths[kSymbols];
  HuffmanBuilder builder;
};

}  // namespace sluice::codecs::deflate
