#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "client/cli/file_names.h"
#include "client/cli/files.h"
#include "client/cli/filter/chooser.h"
#include "codecs/outline.h"
#include "common/filters/chain.h"

namespace sluice::cli {

struct SideCar {
  std::filesystem::path path;
  SideCarKind kind;
  bool after_extension = false;  // As in `a.jpg.xmp`, and not `a.xmp`.
};

std::vector<SideCar> SideCarsOf(const std::filesystem::path& image,
                                std::span<const SideCarKind> kinds);

// Does what --side-cars asks. It borrows the command. Thread-safe.
class SideCarCopier {
 public:
  explicit SideCarCopier(const FilterCommand& command);

  // The side-cars for a result, which are written but have no names yet. Warns in `report` of those
  // that are left out.
  std::vector<std::unique_ptr<AtomicFile>> Copy(const WorkItem& item, const codecs::Outline& input,
                                                Report& report);

 private:
  // Where the result's pixels lie in the input. Nothing where that is not known here.
  [[nodiscard]] std::optional<ImageChange> ChangeOf(const codecs::Outline& outline,
                                                    const Shape& result) const;
  // Whether `path` is yet to be written with these bytes.
  bool Claim(const std::filesystem::path& path, const std::filesystem::path& source,
             const std::string& bytes, Report& report);

  const FilterCommand& command_;
  std::vector<SideCarKind> kinds_;
  std::shared_ptr<const Plan> plan_;  // Null for a chain that only its server knows.
  std::mutex mutex_;
  absl::flat_hash_map<std::size_t, std::size_t> claimed_;  // Hashes of paths, and of their bytes.
};

}  // namespace sluice::cli
