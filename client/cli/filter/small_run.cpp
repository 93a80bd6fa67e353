#include "client/cli/filter/small_run.h"

#include <cstdint>
#include <filesystem>

#include "client/cli/walk.h"
#include "common/base/cores.h"

namespace sluice::cli {

bool IsSmallRun(const FilterCommand& command) {
  // A core decodes, filters and encodes this much JPEG in about a second.
  const std::uintmax_t most_bytes = (std::uintmax_t{16} << 20) * AvailableCores();
  const int most_files = 256 * AvailableCores();
  Walk walk = command.WalkInputs();
  std::uintmax_t bytes = 0;
  for (int files = 0; files <= most_files && bytes <= most_bytes; ++files) {
    const std::optional<WalkEntry> found = walk.Next();
    if (!found) return true;
    std::error_code unknown;  // As for a pipe, which is one image.
    const std::uintmax_t size = std::filesystem::file_size(found->path, unknown);
    if (!unknown && IsImage(*found)) bytes += size;
  }
  return false;
}

}  // namespace sluice::cli
