#pragma once

#include <cstdint>

#include "codecs/compression/deflate_codes.h"
#include "codecs/compression/gpu/checksums.h"
#include "codecs/compression/gpu/matches.h"

// The last two kernels of deflating: one codes each block into a slot, and one joins the slots.
namespace sluice::codecs {

struct CodedBlock {
  std::uint32_t bytes;
  std::uint32_t adler;  // Of its input.
};

// A slot starts at a whole word, and has room for a stored block.
constexpr std::uint32_t SlotOf(const DeflateBlock& block, std::uint32_t index) {
  return block.start / 4 * 4 + 16 * index;
}

// Packs from the lowest bit into words that are zero, and whose ends other lanes share.
class WordWriter {
 public:
  SLUICE_HOST_DEVICE WordWriter(std::uint32_t* words, std::uint32_t place)
      : next_(words + place / 32), held_(place % 32) {}

  SLUICE_HOST_DEVICE void Put(std::uint32_t value, unsigned bits) {
    buffer_ |= std::uint64_t{value} << held_;
    held_ += bits;
    if (held_ < 32) return;
    SetBits(*next_++, static_cast<std::uint32_t>(buffer_));
    buffer_ >>= 32;
    held_ -= 32;
  }
  SLUICE_HOST_DEVICE void Finish() {
    if (buffer_ != 0) SetBits(*next_, static_cast<std::uint32_t>(buffer_));
  }

 private:
  std::uint32_t* next_;
  std::uint64_t buffer_ = 0;
  unsigned held_;
};

// A match is taken only where it costs fewer bits than its literals. The costs are first guessed,
// and then those of the codes that the guess led to. A block that does better without matches has
// none.
struct CodeJob : DeflateInput {
  static constexpr unsigned kLanes = DeflateBlock::kSegments;
  using Codes = deflate::BlockCodes;

  struct Shared {
    Codes codes;
    std::uint8_t costs[Codes::kHeader];  // With the extra bits.
    std::uint32_t offsets[kLanes];
  };

  // What one lane codes.
  struct Segment {
    std::uint32_t first;  // Of its matched bytes.
    std::uint32_t bytes;
  };

  std::uint8_t* slots;
  CodedBlock* coded;

  SLUICE_HOST_DEVICE static Segment SegmentOf(const Team<kLanes>& team, const DeflateBlock& block,
                                              unsigned lane) {
    const unsigned start = Lesser(lane * DeflateBlock::kSegmentBytes, block.bytes);
    return {FirstMatchedOf(block, team.index()) + start,
            Lesser(block.bytes - start, +DeflateBlock::kSegmentBytes)};
  }

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& shared) const {
    const DeflateBlock block = blocks[team.index()];
    Codes& codes = shared.codes;
    const std::uint32_t as_literals = CountLiterals(team, codes, block);
    std::uint32_t bits = 0;
    for (int round = 0; round < 2; ++round) {
      SetCosts(team, shared, round == 0);
      bits = CountSymbols(team, shared, block);
    }
    const bool matches = bits < as_literals;
    if (!matches) bits = CountLiterals(team, codes, block);
    const std::uint32_t header_bits = codes.FindCodes(team);

    std::uint8_t* slot = slots + SlotOf(block, team.index());
    const std::uint32_t bytes = Codes::BlockBytes(header_bits + bits, block.last);
    const std::uint32_t stored_bytes = block.bytes + 5;
    if (bytes < stored_bytes) {
      auto* words = reinterpret_cast<std::uint32_t*>(slot);
      team.For((bytes + 3) / 4, [&](unsigned i) { words[i] = 0; });
      Write(team, shared, block, matches, header_bits, words);
    } else {
      const std::uint64_t header =
          (block.last ? 1 : 0) | block.bytes << 8 | std::uint64_t{~block.bytes} << 24;
      team.For(stored_bytes, [&](unsigned i) {
        slot[i] = i < 5 ? static_cast<std::uint8_t>(header >> 8 * i) : in[block.start + i - 5];
      });
    }
    const std::uint32_t adler = Adler32(team, in + block.start, block.bytes);
    team.One([&] { coded[team.index()] = {Lesser(bytes, stored_bytes), adler}; });
  }

  SLUICE_HOST_DEVICE std::uint32_t CountLiterals(const Team<kLanes>& team, Codes& codes,
                                                 const DeflateBlock& block) const {
    codes.ClearCounts(team);
    team.For(block.bytes, [&](unsigned i) { AddTo(codes.counts[in[block.start + i]], 1); });
    return codes.FindLengths(team);
  }

  SLUICE_HOST_DEVICE std::uint32_t CountSymbols(const Team<kLanes>& team, Shared& shared,
                                                const DeflateBlock& block) const {
    std::uint32_t* counts = shared.codes.counts;
    shared.codes.ClearCounts(team);
    team.Each([&](unsigned lane) {
      Walk(
          shared, SegmentOf(team, block, lane), true,
          [&](unsigned byte) { AddTo(counts[byte], 1); },
          [&](unsigned length, unsigned distance) {
            AddTo(counts[deflate::LengthSymbol(length)], 1);
            AddTo(counts[Codes::kDistances + deflate::DistanceSymbol(distance)], 1);
          });
    });
    return shared.codes.FindLengths(team);
  }

  SLUICE_HOST_DEVICE static void SetCosts(const Team<kLanes>& team, Shared& shared, bool guess) {
    constexpr unsigned kOfUnused = 13;
    constexpr unsigned kGuessForMatches = 3;
    team.For(Codes::kHeader, [&](unsigned symbol) {
      unsigned length = shared.codes.lengths[symbol];
      if (guess && symbol > deflate::kEndOfBlock) length = kGuessForMatches;
      shared.costs[symbol] = (length > 0 ? length : kOfUnused) + Codes::ExtraBits(symbol);
    });
  }

  struct BitCounter {
    SLUICE_HOST_DEVICE void Put(std::uint32_t /*value*/, unsigned more) { bits += more; }

    std::uint32_t bits = 0;
  };

  SLUICE_HOST_DEVICE void Write(const Team<kLanes>& team, Shared& shared, const DeflateBlock& block,
                                bool matches, std::uint32_t header_bits,
                                std::uint32_t* words) const {
    const Codes& codes = shared.codes;
    const auto put_segment = [&](unsigned lane, auto& writer) {
      Walk(
          shared, SegmentOf(team, block, lane), matches,
          [&](unsigned byte) { codes.PutSymbol(writer, byte); },
          [&](unsigned length, unsigned distance) { codes.PutMatch(writer, length, distance); });
    };
    const std::uint32_t end = header_bits + team.Scan(shared.offsets, [&](unsigned lane) {
      BitCounter counter;
      put_segment(lane, counter);
      return counter.bits;
    });
    // The last lane never has a segment.
    team.Each([&](unsigned lane) {
      WordWriter writer(words, header_bits + shared.offsets[lane]);
      put_segment(lane, writer);
      if (lane == kLanes - 1) {
        codes.PutEnd(writer, end, block.last);
        writer.Finish();
        writer = WordWriter(words, 0);
        codes.PutHeader(writer, block.last);
      }
      writer.Finish();
    });
  }

  struct alignas(16) FourMatched {
    MatchedByte bytes[4];
  };

  // The lanes read far apart, which is slow. So they do it together, and a few entries at a time.
  template <class Literal, class Match>
  SLUICE_HOST_DEVICE void Walk(const Shared& shared, const Segment& segment, bool matches,
                               const Literal& literal, const Match& match) const {
    const auto* fours = reinterpret_cast<const FourMatched*>(matched + segment.first);
    FourMatched window[2] = {};
    for (unsigned at = 0, loaded = ~0U; at < segment.bytes;) {
      const unsigned four = at / 4;
      window[0] = four == loaded ? window[1] : fours[four];
      window[1] = fours[loaded = four + 1];
      SLUICE_UNROLL
      for (unsigned i = 0; i < 4; ++i) {
        if (at != 4 * four + i || at >= segment.bytes) continue;
        const MatchedByte here = window[0].bytes[i];
        const unsigned length = here.length + deflate::kShortestMatch;
        if (matches && here.distance != 0 && Pays(shared, window, i)) {
          match(length, here.distance);
          at += length;
        } else {
          literal(here.byte);
          ++at;
        }
      }
    }
  }

  // The first literals of a long match stand for the rest.
  SLUICE_HOST_DEVICE static bool Pays(const Shared& shared, const FourMatched* window,
                                      unsigned place) {
    constexpr unsigned kSeen = 5;
    const MatchedByte here = window[0].bytes[place];
    const unsigned length = here.length + deflate::kShortestMatch;
    unsigned as_literals = 0;
    SLUICE_UNROLL
    for (unsigned i = place; i < place + kSeen; ++i) {
      if (i - place < length) as_literals += shared.costs[window[i / 4].bytes[i % 4].byte];
    }
    const unsigned as_match =
        shared.costs[deflate::LengthSymbol(length)] +
        shared.costs[Codes::kDistances + deflate::DistanceSymbol(here.distance)];
    return as_match * Lesser(length, +kSeen) < as_literals * length;
  }
};

// Where a block goes, with zlib's header if it is the first and the checksum if it is the last.
struct JoinedBlock {
  std::uint32_t start;
  std::uint32_t bytes;
  std::uint32_t adler;  // Of its stream up to its end.
  std::uint32_t crc;    // Of what was joined. Set by the kernel.
};

struct JoinJob {
  static constexpr unsigned kLanes = 256;
  struct Shared {
    std::uint32_t crc_table[256];
  };

  const DeflateBlock* blocks;
  JoinedBlock* joined;
  std::uint32_t count;
  const std::uint8_t* slots;
  std::uint8_t* out;
  bool wants_crc;

  [[nodiscard]] unsigned teams() const { return count; }

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& shared) const {
    const DeflateBlock block = blocks[team.index()];
    const JoinedBlock place = joined[team.index()];
    const std::uint8_t* slot = slots + SlotOf(block, team.index());
    const unsigned header = block.history == 0 ? 2 : 0;
    team.For(place.bytes, [&](unsigned i) {
      const unsigned left = place.bytes - 1 - i;
      std::uint8_t& byte = out[place.start + i];
      if (i < header) {
        byte = i == 0 ? +deflate::kZlibMethod : +deflate::kZlibFlags;
      } else {
        byte = block.last && left < 4 ? place.adler >> 8 * left : slot[i - header];
      }
    });
    if (!wants_crc) return;
    const std::uint32_t crc = Crc32(team, shared.crc_table, out + place.start, place.bytes);
    team.One([&] { joined[team.index()].crc = crc; });
  }
};

}  // namespace sluice::codecs
