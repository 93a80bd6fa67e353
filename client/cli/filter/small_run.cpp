#include "client/cli/filter/small_run.h"

#include <cstdint>
#include <filesystem>

#include "client/cli/walk.h"

namespace sluice::cli {

bool IsSmallRun(const FilterCommand& command) {
  // One core decodes and encodes this much JPEG in about a second.
  constexpr std::uintmax_t kMostBytes = 32 << 20;
  constexpr int kMostFiles = 256;
  Walk walk(command.inputs, command.output);
  std::uintmax_t bytes = 0;
  for (int files = 0; files <= kMostFiles && bytes <= kMostBytes; ++files) {
    const std::optional<WalkEntry> found = walk.Next();
    if (!found) return true;
    std::error_code unknown;  // As for a pipe, which is one image.
    const std::uintmax_t size = std::filesystem::file_size(found->path, unknown);
    if (!unknown && IsImage(*found)) bytes += size;
  }
  return false;
}

}  // namespace sluice::cli
