#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "client/cli/filter/settings.h"
#include "client/cli/walk.h"

namespace sluice::cli {

// Gives each result its path, and refuses a path that would harm an input or another result.
class Destination {
 public:
  // Makes the output folder. Throws kBadOption where it cannot be written, or is one of the inputs.
  explicit Destination(const FilterCommand& command);

  // The path for this input's result. Throws kNameTaken where an earlier input has claimed it, or
  // where writing there would add an input. Not thread-safe.
  std::filesystem::path Claim(const WalkEntry& input);

  // Throws kNameTaken where writing a claimed result would replace an input. Thread-safe.
  void CheckReplaceable(const std::filesystem::path& result);

  // Throws kBadOption where the preview would be an input, or replace one or a result.
  void CheckPreview() const;

  // Whether one of the inputs is, or links to, the file at `path`. Thread-safe.
  bool HoldsInput(const std::filesystem::path& path);

 private:
  [[nodiscard]] std::filesystem::path NameOf(const WalkEntry& input) const;
  [[nodiscard]] bool IsWalked(const std::filesystem::path& real_folder) const;
  std::set<std::filesystem::path> FindInputsBeyondFolders() const;

  const FilterCommand& command_;
  const std::filesystem::path folder_;  // Empty where no file is written.
  // A "real" path here is canonical: absolute, and without links.
  std::filesystem::path real_folder_;
  std::set<std::filesystem::path> real_input_folders_;
  std::once_flag input_files_found_;
  std::set<std::filesystem::path> real_input_files_;
  // The last subfolder that was found to lie in no input folder.
  std::filesystem::path safe_subfolder_;
  // Hashes of the results' names, kept only where two inputs could share one. The inputs were
  // checked before the run, but a folder may gain files during it.
  absl::flat_hash_set<std::size_t> claimed_;
};

}  // namespace sluice::cli
