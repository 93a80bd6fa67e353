#pragma once

#include <cstdint>

#include "codecs/compression/deflate_alphabet.h"

// The first two kernels of deflating, which find the longest match at every place.
namespace sluice::codecs {

// How hard to look for matches.
struct MatchSearch {
  unsigned key_bytes = 4;  // From 3 to 8. Shorter matches are found only by chance.
  unsigned depth = 4;      // The most earlier places that are tried.
  unsigned period = 1;     // The distance at which a flat area repeats, which is tried first.
};

// A part of a stream that one team compresses, as one of Deflate's blocks.
struct DeflateBlock {
  // When it is coded, each lane has a segment of it, which no match leaves.
  static constexpr unsigned kSegments = 128;
  static constexpr unsigned kSegmentBytes = 2 * deflate::kLongestMatch;
  static constexpr unsigned kMostBytes = (kSegments - 1) * kSegmentBytes;
  static_assert(kMostBytes <= deflate::kMostStoredBytes);

  std::uint32_t start;
  std::uint32_t bytes;
  std::uint32_t history;  // The bytes of its stream that a match can reach. Zero for the first.
  bool last;
};

// A byte of the input, and the longest match that starts with it.
struct alignas(4) MatchedByte {
  std::uint8_t byte;
  std::uint8_t length;     // Less the shortest.
  std::uint16_t distance;  // Zero: there is none.
};

// They are read four at a time, so each block's start at a multiple of four.
constexpr std::uint32_t FirstMatchedOf(const DeflateBlock& block, std::uint32_t index) {
  return block.start / 4 * 4 + 4 * index;
}

// What the kernels of deflating share.
struct DeflateInput {
  const std::uint8_t* in;  // From Scratch.
  const DeflateBlock* blocks;
  std::uint32_t count;
  MatchSearch search;
  std::uint16_t* chain;  // For each byte: the way back to the last place with a like key, or zero.
  MatchedByte* matched;

  [[nodiscard]] unsigned teams() const { return count; }
};

// Goes through a block in rounds, with a lane for each place. A place is linked to the first of its
// round that has its hash, and that one to the first of the latest round before.
struct ChainJob : DeflateInput {
  static constexpr unsigned kLanes = 256;
  static constexpr unsigned kHashes = 11'500;  // As many as a team's memory holds.

  struct Shared {
    // For each hash, the rank of its place; or zero. The last is for places too near the end.
    std::uint32_t latest[kHashes + 1];
    std::uint16_t hashes[kLanes];
  };

  // Later rounds rank higher, and within a round the earlier lanes. Rounds count from one.
  static constexpr std::uint32_t Rank(std::uint32_t place) { return place ^ (kLanes - 1); }

  [[nodiscard]] SLUICE_HOST_DEVICE std::uint16_t HashAt(std::uint32_t at) const {
    std::uint64_t key = LoadWord(in + at);
    if (search.key_bytes > 4) key |= std::uint64_t{LoadWord(in + at + 4)} << 32;
    return ((key << (64 - 8 * search.key_bytes)) * 0x9E3779B97F4A7C15 >> 32) * kHashes >> 32;
  }

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& shared) const {
    const DeflateBlock block = blocks[team.index()];
    const std::uint32_t end = block.start + block.bytes;
    // Places are counted from a round before the first.
    const std::uint32_t origin = block.start - block.history - kLanes;
    const std::uint32_t own_place = block.start - origin;
    const std::uint32_t end_place = end - origin;
    const auto link = [&](std::uint32_t place, unsigned hash) {
      const std::uint32_t rank = shared.latest[hash];
      const std::uint32_t back = place - Rank(rank);
      return hash != kHashes && rank != 0 && back <= deflate::kFarthestMatch ? back : 0;
    };
    team.For(kHashes + 1, [&](unsigned hash) { shared.latest[hash] = 0; });
    for (std::uint32_t base = kLanes; base < end_place + kLanes; base += kLanes) {
      team.Each([&](unsigned lane) {
        if (const std::uint32_t last = base - kLanes + lane;
            last >= own_place && last < end_place) {
          if (const std::uint32_t back = link(last, shared.hashes[lane]))
            chain[origin + last] = back;
        }
        const std::uint32_t place = base + lane;
        const std::uint32_t at = origin + place;
        const unsigned hash = shared.hashes[lane] =
            at + search.key_bytes <= end ? HashAt(at) : kHashes;
        if (place >= own_place && place < end_place) chain[origin + place] = link(place, hash);
      });
      team.Each(
          [&](unsigned lane) { RaiseTo(shared.latest[shared.hashes[lane]], Rank(base + lane)); });
    }
  }
};

struct MatchJob : DeflateInput {
  static constexpr unsigned kLanes =
      1024;  // Few teams at once, so that their blocks stay in cache.
  struct Shared {};

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& /*shared*/) const {
    const DeflateBlock block = blocks[team.index()];
    team.For(block.bytes, [&](unsigned i) {
      const std::uint32_t at = block.start + i;
      const unsigned in_segment = DeflateBlock::kSegmentBytes - i % DeflateBlock::kSegmentBytes;
      const unsigned most = Lesser(Lesser(in_segment, block.bytes - i), +deflate::kLongestMatch);
      const unsigned farthest = Lesser(block.history + i, +deflate::kFarthestMatch);
      unsigned best = deflate::kShortestMatch - 1;
      unsigned best_distance = 0;
      const auto consider = [&](unsigned distance) {
        const unsigned length = CommonBytes(in + at, in + at - distance, most);
        if (length <= best) return;
        best = length;
        best_distance = distance;
      };
      if (search.period <= farthest) consider(search.period);
      for (unsigned tried = 0, distance = 0; tried < search.depth && best < most; ++tried) {
        const unsigned back = chain[at - distance];
        distance += back;
        if (back == 0 || distance > farthest) break;
        consider(distance);
      }
      matched[FirstMatchedOf(block, team.index()) + i] = {
          in[at], static_cast<std::uint8_t>(best - deflate::kShortestMatch),
          static_cast<std::uint16_t>(best_distance)};
    });
  }

  SLUICE_HOST_DEVICE static unsigned CommonBytes(const std::uint8_t* one, const std::uint8_t* other,
                                                 unsigned most) {
    for (unsigned length = 0; length < most; length += 4) {
      const std::uint32_t unlike = LoadWord(one + length) ^ LoadWord(other + length);
      if (unlike != 0) return Lesser(length + LowestBit(unlike) / 8, most);
    }
    return most;
  }
};

}  // namespace sluice::codecs
