#pragma once

#include <cstdint>

#include "codecs/gpu/team.h"

// The symbols of Deflate (RFC 1951).
namespace sluice::codecs::deflate {

constexpr unsigned kEndOfBlock = 256;  // Literals come before it, and lengths after.
constexpr unsigned kLengthSymbols = 286;
constexpr unsigned kDistanceSymbols = 30;
constexpr unsigned kHeaderSymbols = 19;
constexpr unsigned kShortestMatch = 3;
constexpr unsigned kLongestMatch = 258;
constexpr unsigned kFarthestMatch = 32768;
constexpr unsigned kLongestCode = 15;
constexpr unsigned kLongestHeaderCode = 7;
constexpr unsigned kMostStoredBytes = 65535;
constexpr std::uint8_t kZlibMethod = 0x78;  // With kZlibFlags, the start of a stream.
constexpr std::uint8_t kZlibFlags = 0x01;

enum BlockType : unsigned { kStored, kFixed, kDynamic };

// The header's symbols past the lengths themselves.
constexpr unsigned kRepeat = 16;
constexpr unsigned kFewZeros = 17;
constexpr unsigned kManyZeros = 18;

// The symbol whose code's length is at this place in a block's header.
constexpr unsigned HeaderSymbolAt(unsigned place) {
  if (place < 4) return (kRepeat + place) % kHeaderSymbols;
  return place % 2 == 0 ? 6 + place / 2 : 9 - place / 2;
}

// A symbol stands for the numbers from `first` on, among which some extra bits choose.
struct Range {
  unsigned first;
  unsigned extra_bits;
};

constexpr Range LengthsOf(unsigned symbol) {
  const unsigned index = symbol - kEndOfBlock - 1;
  if (index < 8) return {kShortestMatch + index, 0};
  if (symbol == kLengthSymbols - 1) return {kLongestMatch, 0};
  return {kShortestMatch + ((4 + index % 4) << (index / 4 - 1)), index / 4 - 1};
}

constexpr Range DistancesOf(unsigned symbol) {
  if (symbol < 4) return {symbol + 1, 0};
  return {1 + ((2 + symbol % 2) << (symbol / 2 - 1)), symbol / 2 - 1};
}

constexpr Range RepeatsOf(unsigned symbol) {
  if (symbol < kRepeat) return {0, 0};
  return symbol == kManyZeros ? Range{11, 7} : Range{3, symbol == kRepeat ? 2U : 3U};
}

SLUICE_HOST_DEVICE inline unsigned LengthSymbol(unsigned length) {
  if (length == kLongestMatch) return kLengthSymbols - 1;
  const unsigned rest = length - kShortestMatch;
  const unsigned extra_bits = rest < 8 ? 0 : BitWidth(rest) - 3;
  return kEndOfBlock + 1 + 4 * extra_bits + (rest >> extra_bits);
}

SLUICE_HOST_DEVICE inline unsigned DistanceSymbol(unsigned distance) {
  const unsigned rest = distance - 1;
  const unsigned extra_bits = rest < 4 ? 0 : BitWidth(rest) - 2;
  return 2 * extra_bits + (rest >> extra_bits);
}

}  // namespace sluice::codecs::deflate
