#pragma once

#include <cstdint>

#include "codecs/compression/deflate_alphabet.h"

// The first two kernels of deflating, which find the longest match at every place.
namespace sluice::codecs {

// How hard to look for matches.
struct MatchSearch {
  unsigned step = 1;       // 1, or 2 for matches that start only at whole 16-bit samples.
  unsigned key_bytes = 4;  // From 3 to 8. Shorter matches are found only by chance.
  unsigned depth = 4;      // The most earlier places that are tried.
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

// What the kernels of deflating share.
struct DeflateInput {
  const std::uint8_t* in;  // From Scratch.
  const DeflateBlock* blocks;
  std::uint32_t count;
  MatchSearch search;
  std::uint16_t* chain;  // At each step: the way back to the last place with a like key, or zero.
  MatchedByte* matched;

  [[nodiscard]] unsigned teams() const { return count; }
};

struct ChainJob : DeflateInput {
  static constexpr unsigned kLanes = 32;
  static constexpr unsigned kHashBits = 14;
  static constexpr unsigned kHashedAtOnce = 1024;  // So that their loads overlap.
  static constexpr std::uint16_t kNoKey = 1 << kHashBits;

  struct Shared {
    // The low half of the latest step with each hash. A stale one only wastes a comparison.
    std::uint16_t latest[(1 << kHashBits) + 1];
    std::uint16_t hashes[kHashedAtOnce];
    bool is_latest[kLanes];
  };

  [[nodiscard]] SLUICE_HOST_DEVICE std::uint16_t HashAt(std::uint32_t at) const {
    std::uint64_t key = LoadWord(in + at);
    if (search.key_bytes > 4) key |= std::uint64_t{LoadWord(in + at + 4)} << 32;
    return (key << (64 - 8 * search.key_bytes)) * 0x9E3779B97F4A7C15 >> (64 - kHashBits);
  }

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& shared) const {
    const DeflateBlock block = blocks[team.index()];
    const std::uint32_t end = block.start + block.bytes;
    const std::uint32_t first_step = (block.start - block.history) / search.step;
    const std::uint32_t own_step = block.start / search.step;
    const std::uint32_t end_step = end / search.step;
    team.For(kNoKey + 1, [&](unsigned hash) { shared.latest[hash] = first_step - 1; });
    for (std::uint32_t base = first_step; base < end_step; base += kLanes) {
      const unsigned slot = (base - first_step) % kHashedAtOnce;
      if (slot == 0) {
        team.Each([&](unsigned lane) {
          SLUICE_UNROLL
          for (unsigned i = 0; i < kHashedAtOnce / kLanes; ++i) {
            const std::uint32_t at = (base + i * kLanes + lane) * search.step;
            shared.hashes[i * kLanes + lane] = at + search.key_bytes <= end ? HashAt(at) : kNoKey;
          }
        });
      }
      const std::uint16_t* hashes = shared.hashes + slot;
      team.Each([&](unsigned lane) {
        const std::uint32_t step = base + lane;
        const std::uint32_t peers = team.Peers(hashes, lane);
        const std::uint32_t earlier = peers & ((1U << lane) - 1);
        shared.is_latest[lane] = peers >> lane == 1;
        const std::uint32_t back = earlier != 0 ? lane + 1 - BitWidth(earlier)
                                                : (step - shared.latest[hashes[lane]]) & 0xFFFF;
        const bool reaches = hashes[lane] != kNoKey && back <= step - first_step;
        if (step >= own_step && step < end_step) chain[step] = reaches ? back : 0;
      });
      team.Each([&](unsigned lane) {
        if (shared.is_latest[lane]) shared.latest[hashes[lane]] = base + lane;
      });
    }
  }
};

struct MatchJob : DeflateInput {
  static constexpr unsigned kLanes = 1024;  // Few teams at once, so that their blocks stay in cache.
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
      const unsigned tries = (i & (search.step - 1)) == 0 ? search.depth : 0;
      for (unsigned tried = 0, distance = 0; tried < tries && best < most; ++tried) {
        const unsigned back = chain[(at - distance) >> (search.step / 2)] * search.step;
        distance += back;
        if (back == 0 || distance > farthest) break;
        const unsigned length = CommonBytes(in + at, in + at - distance, most);
        if (length <= best) continue;
        best = length;
        best_distance = distance;
      }
      matched[at] = {in[at], static_cast<std::uint8_t>(best - deflate::kShortestMatch),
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
