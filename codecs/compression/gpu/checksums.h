#pragma once

#include <cstdint>

#include "codecs/gpu/team.h"

// zlib's two checksums, each worked out by a whole team.
namespace sluice::codecs {

// Of under 2^28 bytes.
template <unsigned kLanes>
SLUICE_HOST_DEVICE std::uint32_t Adler32(const Team<kLanes>& team, const std::uint8_t* bytes,
                                         std::uint32_t count) {
  constexpr std::uint64_t kModulus = 65521;
  const std::uint64_t both = team.Sum([&](unsigned lane) {
    std::uint64_t sum = 0;
    std::uint64_t weighted = 0;
    for (std::uint32_t at = lane; at < count; at += 8 * kLanes) {
      SLUICE_UNROLL
      for (unsigned i = 0; i < 8; ++i) {
        const std::uint32_t place = at + i * kLanes;
        const std::uint32_t byte = place < count ? bytes[place] : 0;
        sum += byte;
        weighted += std::uint64_t{count - place} * byte;
      }
    }
    return sum % kModulus | weighted % kModulus << 32;
  });
  return ((both & 0xFFFFFFFF) + 1) % kModulus | ((both >> 32) + count) % kModulus << 16;
}

// A CRC is a polynomial whose lowest term is its highest bit.
constexpr std::uint32_t CrcTimesX(std::uint32_t crc) {
  return crc >> 1 ^ (crc % 2 != 0 ? 0xEDB88320 : 0);
}

constexpr std::uint32_t CrcProduct(std::uint32_t one, std::uint32_t other) {
  std::uint32_t product = 0;
  for (; one != 0; one <<= 1, other = CrcTimesX(other)) product ^= one >> 31 != 0 ? other : 0;
  return product;
}

// What a part's CRC adds to that of the whole, where this many bytes follow it.
constexpr std::uint32_t CrcBefore(std::uint32_t crc, std::uint32_t bytes) {
  for (std::uint32_t power = 1U << (31 - 8); bytes > 0; bytes /= 2) {
    if (bytes % 2 != 0) crc = CrcProduct(crc, power);
    power = CrcProduct(power, power);
  }
  return crc;
}

// `table` is shared memory for 256 words.
template <unsigned kLanes>
SLUICE_HOST_DEVICE std::uint32_t Crc32(const Team<kLanes>& team, std::uint32_t* table,
                                       const std::uint8_t* bytes, std::uint32_t count) {
  team.For(256, [&](unsigned byte) {
    std::uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = CrcTimesX(crc);
    table[byte] = crc;
  });
  const std::uint32_t share = count / kLanes + 1;
  const auto of_share = [&](unsigned lane) {
    const std::uint32_t end = Lesser((lane + 1) * share, count);
    std::uint32_t crc = ~0U;
    for (std::uint32_t at = lane * share; at < end; ++at)
      crc = crc >> 8 ^ table[(crc ^ bytes[at]) & 255];
    return CrcBefore(~crc, count - end);
  };
  return team.Reduce(of_share, [](std::uint32_t one, std::uint32_t other) { return one ^ other; });
}

}  // namespace sluice::codecs
