#include "client/cli/filter/small_run.h"

#include <cstdint>
#include <filesystem>

#include "common/base/cores.h"

namespace sluice::cli {

bool IsSmallRun(const FilterCommand& command, Inputs& inputs) {
  if (command.reads_buckets()) return false;
  // A core decodes, filters and encodes this much JPEG in about a second.
  const std::uintmax_t most_bytes = (std::uintmax_t{16} << 20) * AvailableCores();
  const int most_files = 256 * AvailableCores();
  const Entries next = inputs.OfOwnShard();
  std::uintmax_t bytes = 0;
  for (int files = 0; files <= most_files && bytes <= most_bytes; ++files) {
    const std::optional<Entry> found = next();
    if (!found) return true;
    std::error_code unknown;  // As for a pipe, which is one image.
    const std::uintmax_t size = std::filesystem::file_size(found->path, unknown);
    if (!unknown && HasResult(*found)) bytes += size;
  }
  return false;
}

}  // namespace sluice::cli
