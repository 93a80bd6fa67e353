#pragma once

#include <cstdint>

#include "codecs/gpu/team.h"

namespace sluice::codecs {

// Neither side of a stream may be longer, so that its bits can be counted in a word, and its one
// team is done in well under a second.
constexpr std::uint32_t kMostStreamBytes = 64 << 20;

// One compressed stream, by its places in a job's two buffers.
struct CompressedStream {
  std::uint32_t in_start;
  std::uint32_t in_bytes;
  std::uint32_t out_start;
  std::uint32_t out_bytes;
};

// What a job needs to decompress the streams of one image, each with a team of its own.
struct CompressedStreams {
  const std::uint8_t* in;  // At a multiple of four bytes, and from Scratch.
  std::uint8_t* out;
  const CompressedStream* streams;
  std::uint32_t count;
  std::uint32_t* doubt;  // Is set unless every stream is sound, and fills its output exactly.

  [[nodiscard]] unsigned teams() const { return count; }
};

}  // namespace sluice::codecs
