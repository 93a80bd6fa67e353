#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <set>
#include <unordered_set>
#include <vector>

#include "client/cli/walk.h"
#include "sluice/image.h"

namespace sluice::cli {

// The output folder: where each result goes, and where none may. Not thread-safe.
class Destination {
 public:
  // Makes the folder. Throws kBadOption where it cannot be written, or is one of the inputs.
  Destination(std::vector<std::filesystem::path> inputs, std::filesystem::path folder,
              std::optional<Format> format);

  // The path for this input's result. Throws kBadRequest where an earlier input has claimed it, or
  // where writing there would replace an input or add one.
  std::filesystem::path Claim(const Found& input);

  // Whether one of the inputs is, or links to, the file at `path`.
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
  std::optional<std::set<std::filesystem::path>> real_input_files_;
  // Hashes of the results' names, kept only where two inputs could share one.
  std::unordered_set<std::size_t> claimed_;
};

}  // namespace sluice::cli
