#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace sluice::cli {

// What --shard names: one of `count` parts of the inputs, from 0.
struct Shard {
  // Reads `I/N`. Throws kBadOption.
  static Shard Parse(std::string_view text);

  // Runs of different releases may share a job, so this never changes. docs/choosing-files.md
  // gives its rule.
  [[nodiscard]] bool Takes(const std::filesystem::path& relative) const;

  std::uint64_t index = 0;
  std::uint64_t count = 1;
};

}  // namespace sluice::cli
