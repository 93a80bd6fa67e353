#include "kernels/mark.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace sluice {

Mark Mark::Random() {
  std::random_device source;
  return {std::uniform_int_distribution<std::uint64_t>()(source)};
}

void Mark::Fill(std::span<std::byte> memory) const {
  const std::uint64_t value = word;  // A local, so that the loop can use vectors.
  const std::size_t words = memory.size() / sizeof value;
  for (std::size_t i = 0; i < words; ++i) {
    std::memcpy(&memory[i * sizeof value], &value, sizeof value);
  }
  std::ranges::fill(memory.subspan(words * sizeof value), std::byte{0});
}

bool Mark::IsLeftIn(std::span<const std::byte> memory) const {
  for (std::size_t at = 0; at + sizeof word <= memory.size(); at += sizeof word) {
    if (std::memcmp(&memory[at], &word, sizeof word) == 0) return true;
  }
  return false;
}

}  // namespace sluice
