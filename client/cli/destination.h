#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "client/cli/walk.h"
#include "sluice/image.h"

namespace sluice::cli {

// The output folder: where each result goes, and where none may.
class Destination {
 public:
  // Makes the folder. Throws kBadOption where it cannot be written, or is one of the inputs.
  Destination(std::vector<std::filesystem::path> inputs, std::filesystem::path folder,
              std::optional<Format> format);

  // The path for this input's result. Throws kBadRequest where an earlier input has claimed it, or
  // where writing there would add an input. Not thread-safe.
  std::filesystem::path Claim(const Found& input);

  // Throws kBadRequest where writing a claimed result would replace an input. Thread-safe.
  void CheckReplaceable(const std::filesystem::path& result);

  // Whether one of the inputs is, or links to, the file at `path`. Thread-safe.
  bool HoldsInput(const std::filesystem::path& path);

 private:
  [[nodiscard]] bool IsWalked(const std::filesystem::path& real_folder) const;
  std::set<std::filesystem::path> FindInputsBeyondFolders() const;

  const std::vector<std::filesystem::path> inputs_;
  const std::filesystem::path folder_;
  const std::optional<Format> format_;
  // A real path is absolute and has no links.
  std::filesystem::path real_folder_;
  std::set<std::filesystem::path> real_input_folders_;
  std::once_flag input_files_found_;
  std::set<std::filesystem::path> real_input_files_;
  std::filesystem::path safe_subfolder_;  // The last that proved to be in no input folder.
  // Hashes of the results' names, kept only where two inputs could share one.
  absl::flat_hash_set<std::size_t> claimed_;
};

}  // namespace sluice::cli
