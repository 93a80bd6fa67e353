#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "client/cli/file_names.h"
#include "client/cli/files.h"
#include "client/cli/filter/chooser.h"

namespace sluice::cli {

struct SideCar {
  std::filesystem::path path;
  SideCarKind kind;
  bool after_extension = false;  // As in `a.jpg.xmp`, and not `a.xmp`.
};

std::vector<SideCar> SideCarsOf(const std::filesystem::path& image,
                                std::span<const SideCarKind> kinds);

// Does what --side-cars asks, or its absence. It borrows the command. Thread-safe.
class SideCarCopier {
 public:
  explicit SideCarCopier(const FilterCommand& command);

  // The side-cars for `result`, which are written but have no names yet. Warns in `report` of those
  // that are left out, and of an earlier run's that stay behind.
  std::vector<std::unique_ptr<AtomicFile>> Copy(const WorkItem& item, const AtomicFile& result,
                                                Report& report);

 private:
  // Whether `path` is yet to be written with these bytes.
  bool Claim(const std::filesystem::path& path, const std::filesystem::path& source,
             const std::string& bytes, Report& report);
  // Returns whether there are any.
  bool WarnOfLeftovers(const WorkItem& item, Report& report);

  const FilterCommand& command_;
  std::vector<SideCarKind> kinds_;
  std::mutex mutex_;
  absl::flat_hash_map<std::size_t, std::size_t> claimed_;  // Hashes of paths, and of their bytes.
};

}  // namespace sluice::cli
