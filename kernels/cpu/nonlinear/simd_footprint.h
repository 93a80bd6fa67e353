#pragma once

#include <cstddef>
#include <span>

// The inner loops of a FootprintRank, on keys of 16 or 32 bits. The footprint of output x holds
// place[x] for each of `places`. Buffers need kSlack.
namespace sluice::cpu {

template <class Key>
void ExtremeKeys(std::span<const Key* const> places, bool maximum, std::size_t count, Key* out);

template <class Key>
void CountKeysBelow(std::span<const Key* const> places, Key limit, std::size_t count, Key* out);

// out[x] = the key that has ranks[x] others before it. It is found bit by bit, by counting the keys
// below each guess.
template <class Key>
void SelectKeys(std::span<const Key* const> places, const Key* ranks, int bits, std::size_t count,
                Key* out);

}  // namespace sluice::cpu
