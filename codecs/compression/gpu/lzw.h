#pragma once

#include <cstdint>

#include "codecs/compression/gpu/streams.h"

// Decodes TIFF's LZW. A code's width depends only on how many have come since the table was
// cleared, so a team reads all the codes up to the next clearing at once. The table is not built:
// its entry for the n-th code is that code's string, and the first byte of the next one's.
namespace sluice::codecs {

struct LzwJob : CompressedStreams {
  static constexpr unsigned kLanes = 256;
  static constexpr unsigned kInLane = 16;
  static constexpr unsigned kMostCodes = kLanes * kInLane;
  static constexpr unsigned kClear = 256;
  static constexpr unsigned kEnd = 257;
  static constexpr unsigned kFirstEntry = 258;

  struct Shared {
    std::uint16_t codes[kMostCodes];
    std::uint16_t lengths[kMostCodes];
    std::uint8_t first_bytes[kMostCodes];
    std::uint32_t offsets[kLanes];
  };

  // The bits of that many codes. Each is 9 bits, and one more from the 254th, 766th and 1790th.
  static constexpr std::uint32_t BitsOf(unsigned codes) {
    const auto past = [codes](unsigned first) { return codes > first ? codes - first : 0; };
    return 9 * codes + past(254) + past(766) + past(1790);
  }

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& shared) const {
    if (!Decode(team, shared, streams[team.index()])) team.One([&] { SetBits(*doubt, 1); });
  }

  SLUICE_HOST_DEVICE bool Decode(const Team<kLanes>& team, Shared& shared,
                                 const CompressedStream& stream) const {
    const std::uint8_t* bytes = in + stream.in_start;
    const auto code_at = [&](std::uint32_t start, unsigned index) {
      const std::uint32_t first = start + BitsOf(index);
      const std::uint32_t end = start + BitsOf(index + 1);
      if (end > 8 * stream.in_bytes) return unsigned{kEnd};  // Some writers leave that code out.
      return ReverseBytes(LoadWord(bytes + first / 8)) << first % 8 >> (32 - (end - first));
    };
    if (code_at(0, 0) != kClear) return false;
    std::uint32_t place = BitsOf(1);
    std::uint32_t done = 0;
    // No writer clears the table so often, and each time costs as much as a full one.
    for (std::uint32_t left = 64 + stream.in_bytes / 512; left > 0; --left) {
      const unsigned read = team.Min([&](unsigned lane) {
        for (unsigned i = lane; i < kMostCodes; i += kLanes) {
          const unsigned code = shared.codes[i] = code_at(place, i);
          if (code == kClear || code == kEnd) return i;
        }
        return unsigned{kMostCodes};
      });
      if (read == kMostCodes || !Measure(team, shared, read)) return false;
      const unsigned closing = shared.codes[read];
      const std::uint32_t total = team.Scan(shared.offsets, [&](unsigned lane) {
        std::uint32_t sum = 0;
        for (unsigned i = lane * kInLane; i < Lesser((lane + 1) * kInLane, read); ++i) {
          sum += shared.lengths[i];
        }
        return sum;
      });
      if (total > stream.out_bytes - done) return false;
      Write(team, shared, read, out + stream.out_start + done);
      done += total;
      place += BitsOf(read + 1);
      if (done == stream.out_bytes || closing == kEnd) return done == stream.out_bytes;
    }
    return false;
  }

  // Finds each string's length and first byte. False where a code names an entry that is yet to
  // come.
  SLUICE_HOST_DEVICE static bool Measure(const Team<kLanes>& team, Shared& shared, unsigned read) {
    const bool sound = team.All([&](unsigned lane) {
      bool known = true;
      for (unsigned i = lane; i < read; i += kLanes) known &= shared.codes[i] < kFirstEntry + i;
      return known;
    });
    if (!sound) return false;
    team.For(read, [&](unsigned i) {
      unsigned length = 1;
      unsigned code = shared.codes[i];
      for (; code >= kFirstEntry; ++length) code = shared.codes[code - kFirstEntry];
      shared.lengths[i] = length;
      shared.first_bytes[i] = code;
    });
    return true;
  }

  // Each string from its end.
  SLUICE_HOST_DEVICE static void Write(const Team<kLanes>& team, const Shared& shared,
                                       unsigned read, std::uint8_t* out) {
    team.For(read, [&](unsigned i) {
      std::uint8_t* next = out + shared.offsets[i / kInLane];
      for (unsigned before = i / kInLane * kInLane; before <= i; ++before) {
        next += shared.lengths[before];
      }
      unsigned code = shared.codes[i];
      for (; code >= kFirstEntry; code = shared.codes[code - kFirstEntry]) {
        *--next = shared.first_bytes[code - kFirstEntry + 1];
      }
      *--next = code;
    });
  }
};

}  // namespace sluice::codecs
