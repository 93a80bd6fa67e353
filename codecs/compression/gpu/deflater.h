#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "codecs/compression/gpu/matches.h"
#include "codecs/gpu/queue.h"

namespace sluice::codecs {

// Makes zlib streams on a GPU, of many images at once.
class DeviceDeflater {
 public:
  // For one image: its streams lie one after another in `in`.
  struct Buffers {
    Buffers(Scratch& scratch, std::size_t bytes, std::size_t streams);

    std::uint8_t* in;
    std::uint16_t* chain;  // And then the slots.
    MatchedByte* matched;  // And then the joined streams.
  };

  struct Deflated {
    const std::uint8_t* streams = nullptr;  // On the device, one after another.
    std::size_t bytes = 0;
    std::vector<std::size_t> sizes;
    std::uint32_t crc = 0;  // Of them all.
  };

  explicit DeviceDeflater(Queue& queue) : queue_(queue) {}

  // `sizes` are those of its streams, each of at least one byte.
  void Add(const Buffers& buffers, std::span<const std::size_t> sizes, const MatchSearch& search);

  // Answers in the order of adding. The inputs must be queued by now.
  std::vector<Deflated> Run(bool wants_crc);

 private:
  Queue& queue_;
  std::vector<DeflateInput> inputs_;
  std::vector<DeflateBlock> blocks_;  // Of them all.
};

}  // namespace sluice::codecs
