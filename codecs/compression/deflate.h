#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// Compresses with Deflate on the CPU. Each function appends to `out`.
namespace sluice::codecs {

// A whole zlib stream by libdeflate, at its level from 0 to 12.
void Deflate(std::span<const std::uint8_t> in, int level, std::vector<std::uint8_t>& out);

// The same by ISA-L, which takes half the time of level 1. It is as good only for noisy data.
void DeflateQuickly(std::span<const std::uint8_t> in, std::vector<std::uint8_t>& out);

// One part of a stream, of a few megabytes at most, without zlib's header and checksum. It is for
// the differences that a filter leaves, among which matches rarely pay: it has Huffman codes and
// runs, and tries matches only where the runs suggest a drawing.
void DeflateDifferences(std::span<const std::uint8_t> in, bool last,
                        std::vector<std::uint8_t>& out);
}  // namespace sluice::codecs
