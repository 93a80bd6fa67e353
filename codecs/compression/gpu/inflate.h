#pragma once

#include <cstdint>

#include "codecs/compression/gpu/checksums.h"
#include "codecs/compression/gpu/inflate_tables.h"
#include "codecs/compression/gpu/streams.h"

// Inflates zlib streams. A team goes through its stream a chunk at a time, and each lane takes one
// segment of the chunk. A lane does not know where its first symbol starts, so it guesses. Huffman
// codes synchronise themselves, so it nearly always ends at a true boundary all the same. Each lane
// then starts again where the one before it ended, until they all agree.
namespace sluice::codecs {
namespace deflate {

class Inflater {
 public:
  static constexpr unsigned kLanes = 256;
  static constexpr std::uint32_t kSegmentBits = 224;
  static constexpr std::uint32_t kChunkBytes = 16384;

  enum Stop : std::uint16_t { kGoesOn, kFull, kBlockEnded, kWrong };
  struct Walked {
    std::uint32_t end;
    std::uint16_t bytes;
    Stop stop;
  };
  struct Shared {
    BlockTables tables;
    std::uint32_t starts[kLanes];
    Walked walked[kLanes];
    std::uint32_t offsets[kLanes];
    // For each byte of the chunk: kLiteral plus the byte, or one less than the way back to its
    // like.
    std::uint16_t sources[kChunkBytes];
  };

  SLUICE_HOST_DEVICE Inflater(const Team<kLanes>& team, Shared& shared,
                              const CompressedStreams& job, const CompressedStream& stream)
      : team_(team),
        shared_(shared),
        in_(job.in + stream.in_start / 4 * 4),
        out_(job.out + stream.out_start),
        out_bytes_(stream.out_bytes),
        place_(stream.in_start % 4 * 8),
        end_(place_ + 8 * stream.in_bytes),
        // Several times what any encoder's stream takes. A crafted one could take a thousand times.
        steps_left_(static_cast<int>(
            4 * kLanes + Lesser(stream.in_bytes / 512 + stream.out_bytes / 2048, 50'000U))) {}

  // Whether the stream is sound, and has just the bytes that were expected.
  SLUICE_HOST_DEVICE bool Run() {
    BitReader reader = ReaderAt(place_);
    const unsigned method = reader.Read(8);
    const unsigned flags = reader.Read(8);
    if (method % 16 != 8 || method > kZlibMethod || (flags & 32) != 0) return false;
    if ((256 * method + flags) % 31 != 0) return false;
    place_ += 16;
    for (bool last = false; !last;) {
      reader = ReaderAt(place_);
      last = reader.Read(1) != 0;
      const unsigned type = reader.Read(2);
      place_ += 3;
      steps_left_ -= type == kStored ? 1 : kStepsOfTables;
      if (steps_left_ < 0 || !ReadBlock(type, reader)) return false;
    }
    place_ = (place_ + 7) / 8 * 8;
    return done_ == out_bytes_ && place_ + 32 <= end_ &&
           ReverseBytes(ReaderAt(place_).Fill()) == Adler32(team_, out_, out_bytes_);
  }

 private:
  static constexpr unsigned kLiteral = 0x8000;
  static constexpr int kStepsOfTables = 4;

  [[nodiscard]] SLUICE_HOST_DEVICE BitReader ReaderAt(std::uint32_t place) const {
    return {reinterpret_cast<const std::uint32_t*>(in_), end_, place};
  }

  SLUICE_HOST_DEVICE bool ReadBlock(unsigned type, const BitReader& reader) {
    if (type == kStored) return CopyStored();
    if (type == kDynamic) place_ = shared_.tables.BuildDynamic(team_, reader);
    if (type == kFixed ? !shared_.tables.BuildFixed(team_) : type != kDynamic || place_ == 0) {
      return false;
    }
    Stop stop = kGoesOn;
    while (stop == kGoesOn || stop == kFull) stop = ReadChunk();
    return stop == kBlockEnded;
  }

  SLUICE_HOST_DEVICE bool CopyStored() {
    const std::uint32_t first = (place_ + 7) / 8 + 4;
    const std::uint32_t twice = ReaderAt(8 * first - 32).Fill();
    const std::uint32_t count = twice & 0xFFFF;
    place_ = 8 * (first + count);
    if (count != ~twice >> 16 || place_ > end_ || count > out_bytes_ - done_) return false;
    team_.For(count, [&](unsigned i) { out_[done_ + i] = in_[first + i]; });
    done_ += count;
    return true;
  }

  SLUICE_HOST_DEVICE Stop ReadChunk() {
    unsigned lanes = Synchronise();
    if (lanes == 0) return kWrong;
    std::uint32_t* offsets = shared_.offsets;
    const Walked* walked = shared_.walked;
    if (team_.Scan(offsets, [&](unsigned lane) { return lane < lanes ? walked[lane].bytes : 0; }) >
        kChunkBytes) {
      lanes = team_.Min([&](unsigned lane) {
        return lane < lanes && offsets[lane] + walked[lane].bytes > kChunkBytes ? lane : lanes;
      });
    }
    const Walked last = walked[lanes - 1];
    const std::uint32_t bytes = offsets[lanes - 1] + last.bytes;
    if (last.stop == kWrong || bytes > out_bytes_ - done_) return kWrong;
    if (!team_.All(
            [&](unsigned lane) { return lane >= lanes || Walk<true>(lane).stop != kWrong; })) {
      return kWrong;
    }
    WriteChunk(bytes);
    done_ += bytes;
    place_ = last.end;
    return last.stop;
  }

  // Returns how many lanes have walked the true symbols, or zero where that takes too long.
  SLUICE_HOST_DEVICE unsigned Synchronise() {
    std::uint32_t* starts = shared_.starts;
    std::uint32_t* wanted = shared_.offsets;
    Walked* walked = shared_.walked;
    team_.Each([&](unsigned lane) {
      starts[lane] = 0;
      wanted[lane] = place_ + lane * kSegmentBits;
    });
    while (--steps_left_ >= 0) {
      team_.Each([&](unsigned lane) {
        if (starts[lane] == wanted[lane]) return;
        starts[lane] = wanted[lane];
        walked[lane] = Walk<false>(lane);
      });
      // Twice the first lane that started wrongly, or one more than twice the first that stopped.
      const unsigned first = team_.Min([&](unsigned lane) {
        if (lane > 0 && walked[lane - 1].stop == kGoesOn) wanted[lane] = walked[lane - 1].end;
        if (wanted[lane] != starts[lane]) return 2 * lane;
        return walked[lane].stop != kGoesOn ? 2 * lane + 1 : 2 * kLanes - 1;
      });
      if (first % 2 != 0) return first / 2 + 1;
    }
    return 0;
  }

  // Goes over the symbols that start in a lane's segment. Only a walk that writes checks distances.
  template <bool kWrites>
  [[nodiscard]] SLUICE_HOST_DEVICE Walked Walk(unsigned lane) const {
    const BlockTables& tables = shared_.tables;
    const std::uint32_t until = Lesser(place_ + (lane + 1) * kSegmentBits, end_ + 1);
    const std::uint32_t offset = kWrites ? shared_.offsets[lane] : 0;
    BitReader reader = ReaderAt(shared_.starts[lane]);
    unsigned bytes = 0;
    Stop stop = kGoesOn;
    while (stop == kGoesOn && reader.place() < until) {
      const unsigned symbol = tables.symbols.Decode(reader);
      if (symbol < kEndOfBlock) {
        if (kWrites) shared_.sources[offset + bytes] = kLiteral + symbol;
        ++bytes;
      } else if (symbol == kEndOfBlock || symbol >= kLengthSymbols) {
        stop = symbol == kEndOfBlock ? kBlockEnded : kWrong;
      } else {
        const unsigned length = reader.Take(LengthsOf(symbol));
        stop = ReadMatch<kWrites>(reader, length, offset + bytes);
        bytes += length;
        if (stop == kGoesOn && bytes >= kChunkBytes / 2) stop = kFull;
      }
    }
    return {reader.place(), static_cast<std::uint16_t>(bytes),
            reader.place() > end_ ? kWrong : stop};
  }

  template <bool kWrites>
  SLUICE_HOST_DEVICE Stop ReadMatch(BitReader& reader, unsigned length, std::uint32_t at) const {
    const unsigned symbol = shared_.tables.distances.Decode(reader);
    if (symbol >= kDistanceSymbols) return kWrong;
    const unsigned distance = reader.Take(DistancesOf(symbol));
    if (!kWrites) return kGoesOn;
    if (distance > done_ + at) return kWrong;
    // A match that overlaps itself points before its start, which keeps the chains short.
    for (unsigned i = 0, back = distance; i < length; ++i) {
      if (i == back) back += distance;
      shared_.sources[at + i] = back - 1;
    }
    return kGoesOn;
  }

  // A stripe at a time, so that a byte is traced only until it reaches one that is written.
  SLUICE_HOST_DEVICE void WriteChunk(std::uint32_t bytes) const {
    constexpr int kInLane = 4;
    std::uint8_t* out = out_ + done_;
    const int count = static_cast<int>(bytes);
    for (int stripe = 0; stripe < count; stripe += kInLane * kLanes) {
      team_.Each([&](unsigned lane) {
        std::uint8_t found[kInLane] = {};
        SLUICE_UNROLL
        for (int i = 0; i < kInLane; ++i) {
          int at = stripe + i * kLanes + lane;
          if (at >= count) continue;
          while (at >= stripe && shared_.sources[at] < kLiteral) at -= shared_.sources[at] + 1;
          found[i] = at >= stripe ? static_cast<std::uint8_t>(shared_.sources[at]) : out[at];
        }
        SLUICE_UNROLL
        for (int i = 0; i < kInLane; ++i) {
          if (const int at = stripe + i * kLanes + lane; at < count) out[at] = found[i];
        }
      });
    }
  }

  const Team<kLanes>& team_;
  Shared& shared_;
  const std::uint8_t* in_;
  std::uint8_t* out_;
  std::uint32_t out_bytes_;
  std::uint32_t done_ = 0;  // The bytes that are written.
  std::uint32_t place_;     // In bits, as is `end_`.
  std::uint32_t end_;
  int steps_left_;
};

}  // namespace deflate

struct InflateJob : CompressedStreams {
  static constexpr unsigned kLanes = deflate::Inflater::kLanes;
  using Shared = deflate::Inflater::Shared;

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& shared) const {
    if (deflate::Inflater(team, shared, *this, streams[team.index()]).Run()) return;
    team.One([&] { SetBits(*doubt, 1); });
  }
};

}  // namespace sluice::codecs
