#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace sluice {

// Copies `count` words of one, two, four or eight bytes, which lie `stride` bytes apart, to `out`
// with each one's bytes reversed. It first flips their bits of `flipped`.
template <std::size_t kBytes>
void CopyReversed(const std::byte* in, std::size_t stride, std::size_t count, std::byte* out,
                  std::uint32_t flipped = 0) {
  using Short = std::conditional_t<kBytes == 2, std::uint16_t, std::uint8_t>;
  using Long = std::conditional_t<kBytes == 8, std::uint64_t, std::uint32_t>;
  using Word = std::conditional_t<kBytes <= 2, Short, Long>;
  const auto copy = [=](auto step) {
    for (std::size_t i = 0; i < count; ++i) {
      Word word = 0;
      std::memcpy(&word, in + i * step, kBytes);
      word ^= flipped;
      if constexpr (kBytes == 2) word = word << 8 | word >> 8;
      if constexpr (kBytes == 4) word = __builtin_bswap32(word);
      if constexpr (kBytes == 8) word = __builtin_bswap64(word);
      std::memcpy(out + i * kBytes, &word, kBytes);
    }
  };
  // With a constant step, it is a vector loop.
  stride == kBytes ? copy(std::integral_constant<std::size_t, kBytes>()) : copy(stride);
}

}  // namespace sluice
