#pragma once

#include <cstdint>

#include "codecs/compression/deflate_alphabet.h"

// What inflating reads a block with: its bits, and its Huffman codes.
namespace sluice::codecs::deflate {

// Reads from the lowest bit of each word. Past the stream's last word it gives zeros.
class BitReader {
 public:
  SLUICE_HOST_DEVICE BitReader(const std::uint32_t* words, std::uint32_t end, std::uint32_t from)
      : words_(words), count_((end + 31) / 32), next_(from / 32) {
    Fill();
    Skip(from % 32);
  }

  [[nodiscard]] SLUICE_HOST_DEVICE std::uint32_t place() const { return 32 * next_ - held_; }

  // The next 32 bits, as many of which may then be skipped or taken.
  SLUICE_HOST_DEVICE std::uint32_t Fill() {
    if (held_ < 32) {
      buffer_ |= std::uint64_t{next_ < count_ ? words_[next_] : 0} << held_;
      ++next_;
      held_ += 32;
    }
    return static_cast<std::uint32_t>(buffer_);
  }
  SLUICE_HOST_DEVICE void Skip(unsigned bits) {
    buffer_ >>= bits;
    held_ -= bits;
  }
  SLUICE_HOST_DEVICE unsigned Take(unsigned bits) {
    const unsigned value = static_cast<unsigned>(buffer_) & ((1U << bits) - 1);
    Skip(bits);
    return value;
  }
  SLUICE_HOST_DEVICE unsigned Take(Range range) { return range.first + Take(range.extra_bits); }
  // Up to 16 bits.
  SLUICE_HOST_DEVICE unsigned Read(unsigned bits) {
    Fill();
    return Take(bits);
  }

 private:
  const std::uint32_t* words_;
  std::uint32_t count_;
  std::uint32_t next_;
  std::uint64_t buffer_ = 0;
  unsigned held_ = 0;
};

template <unsigned kSymbols, unsigned kFastBits>
struct DecodingTable {
  static constexpr unsigned kInvalid = 0xFFF;

  // Returns false unless the code is complete. As in zlib, a block's own may instead have a single
  // symbol of one bit, or none.
  template <class AnyTeam>
  SLUICE_HOST_DEVICE bool Build(const AnyTeam& team, const std::uint8_t* lengths,
                                unsigned symbols) {
    team.For(kLongestCode + 1, [&](unsigned length) {
      unsigned count = 0;
      for (unsigned i = 0; i < symbols; ++i) count += lengths[i] == length ? 1 : 0;
      counts[length] = count;
    });
    std::uint32_t filled = 0;
    for (unsigned length = 1; length <= kLongestCode; ++length)
      filled = 2 * filled + counts[length];
    const bool sparse =
        kSymbols != kHeaderSymbols && counts[1] < 2 && counts[0] + counts[1] == symbols;
    if (filled != 1U << kLongestCode && !sparse) return false;
    team.For(kLongestCode, [&](unsigned shorter) {
      unsigned next = 0;
      for (unsigned length = 1; length <= shorter; ++length) next += counts[length];
      for (unsigned i = 0; i < symbols; ++i) {
        if (lengths[i] == shorter + 1) sorted[next++] = i;
      }
    });
    team.For(1 << kFastBits, [&](unsigned bits) { fast[bits] = Search(bits, kFastBits); });
    return true;
  }

  // The next symbol, or kInvalid. Up to 17 further bits may then be taken.
  SLUICE_HOST_DEVICE unsigned Decode(BitReader& reader) const {
    const std::uint32_t bits = reader.Fill();
    unsigned entry = fast[bits % (1 << kFastBits)];
    if (entry % 16 == 0) entry = Search(bits, kLongestCode);
    reader.Skip(entry % 16);
    return entry / 16;
  }

  // Sixteen times the symbol, plus its length.
  [[nodiscard]] SLUICE_HOST_DEVICE unsigned Search(std::uint32_t bits, unsigned longest) const {
    for (unsigned length = 1, index = 0, before = 0; length <= longest; ++length, bits /= 2) {
      const unsigned count = counts[length];
      index = 2 * index + bits % 2;
      if (index < count) return 16 * sorted[before + index] + length;
      index -= count;
      before += count;
    }
    return 16 * kInvalid;
  }

  std::uint16_t counts[kLongestCode + 1];
  std::uint16_t sorted[kSymbols];
  std::uint16_t fast[1 << kFastBits];
};

// The codes of the block that is being read.
struct BlockTables {
  // A block with the fixed codes has two symbols of each kind that may not be used.
  static constexpr unsigned kFixedLengths = kLengthSymbols + 2;
  static constexpr unsigned kFixedDistances = kDistanceSymbols + 2;

  template <class AnyTeam>
  SLUICE_HOST_DEVICE bool BuildFixed(const AnyTeam& team) {
    team.For(kFixedLengths + kFixedDistances, [&](unsigned i) {
      const unsigned literal = i < 144 ? 8 : 9;
      const unsigned length = i < 280 ? 7 : 8;
      lengths[i] = i < kEndOfBlock ? literal : (i < kFixedLengths ? length : 5);
    });
    return symbols.Build(team, lengths, kFixedLengths) &&
           distances.Build(team, lengths + kFixedLengths, kFixedDistances);
  }

  // Reads the header that `reader` is at. Returns the place after it, or zero where it is wrong.
  template <class AnyTeam>
  SLUICE_HOST_DEVICE std::uint32_t BuildDynamic(const AnyTeam& team, BitReader reader) {
    const unsigned of_lengths = kEndOfBlock + 1 + reader.Read(5);
    const unsigned of_distances = 1 + reader.Read(5);
    const unsigned of_header = 4 + reader.Read(4);
    if (of_lengths > kLengthSymbols || of_distances > kDistanceSymbols) return 0;
    team.One([&] {
      BitReader own = reader;
      for (unsigned i = 0; i < kHeaderSymbols; ++i) {
        lengths[HeaderSymbolAt(i)] = i < of_header ? own.Read(3) : 0;
      }
    });
    if (!header.Build(team, lengths, kHeaderSymbols)) return 0;
    team.One([&] {
      BitReader own = reader;
      for (unsigned i = 0; i < of_header; ++i) own.Read(3);
      header_end = ReadLengths(own, of_lengths + of_distances) ? own.place() : 0;
    });
    const bool sound = header_end != 0 && lengths[kEndOfBlock] != 0 &&
                       symbols.Build(team, lengths, of_lengths) &&
                       distances.Build(team, lengths + of_lengths, of_distances);
    return sound ? header_end : 0;
  }

  SLUICE_HOST_DEVICE bool ReadLengths(BitReader& reader, unsigned count) {
    for (unsigned at = 0; at < count;) {
      const unsigned symbol = header.Decode(reader);
      if (symbol < kRepeat) {
        lengths[at++] = symbol;
        continue;
      }
      const unsigned end = at + reader.Take(RepeatsOf(symbol));
      if (end > count || (symbol == kRepeat && at == 0)) return false;
      const std::uint8_t length = symbol == kRepeat ? lengths[at - 1] : 0;
      while (at < end) lengths[at++] = length;
    }
    return true;
  }

  DecodingTable<kFixedLengths, 12> symbols;
  DecodingTable<kFixedDistances, 9> distances;
  DecodingTable<kHeaderSymbols, kLongestHeaderCode> header;
  std::uint32_t header_end;
  std::uint8_t lengths[kFixedLengths + kFixedDistances];
};

}  // namespace sluice::codecs::deflate
