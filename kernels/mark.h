#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sluice {

// A random word with which an output is filled before a library is asked to write it. That erases
// what the memory held, and any of it that is left shows that the library skipped that part.
struct Mark {
  static Mark Random();

  // For host memory. Bytes after the last whole word are erased, but are too few to recognise.
  void Fill(std::span<std::byte> memory) const;
  [[nodiscard]] bool IsLeftIn(std::span<const std::byte> memory) const;

  std::uint64_t word = 0;
};

}  // namespace sluice
