#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <mutex>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/storage/sink.h"

namespace sluice::cli {

// Writes side-cars into a folder, where they must replace no one else's files. Thread-safe.
class SideCarFiles {
 public:
  // The files for `result`, which have no names yet. Warns in `report` of those that are left out,
  // and of an earlier run's that stay behind.
  std::vector<std::unique_ptr<AtomicFile>> Write(const std::vector<SideCarCopy>& copies,
                                                 const AtomicFile& result, Report& report);

 private:
  // Whether it is yet to be written.
  bool Claim(const SideCarCopy& copy, Report& report);
  // Returns whether there are any.
  bool WarnOfLeftovers(const std::filesystem::path& result, Report& report);

  std::mutex mutex_;
  absl::flat_hash_map<std::size_t, std::size_t> claimed_;  // Hashes of paths, and of their bytes.
};

}  // namespace sluice::cli
