#pragma once

#include <absl/container/flat_hash_set.h>

#include <filesystem>
#include <mutex>
#include <string_view>
#include <vector>

#include "client/cli/file_identity.h"
#include "client/cli/walk.h"

namespace sluice::cli {

// The files that a command reads, none of which it may replace. Thread-safe.
class ReadFiles {
 public:
  // These are the pictures that a Walk of `inputs` and `outputs` finds, and `others`, such as
  // kernel files. It borrows the `listed` ones.
  ReadFiles(std::vector<std::filesystem::path> inputs, std::vector<std::filesystem::path> outputs,
            std::vector<std::filesystem::path> others, std::span<const ListedFile> listed = {});

  bool Contains(FileIdentity file);
  bool Contains(const std::filesystem::path& path);

  // Throws kBadOption where `path`, which the user named with `flag`, is one of them.
  void CheckOutput(std::string_view flag, const std::filesystem::path& path);

 private:
  void Find();

  const std::vector<std::filesystem::path> inputs_;
  const std::vector<std::filesystem::path> outputs_;
  const std::vector<std::filesystem::path> others_;
  const std::span<const ListedFile> listed_;
  // Finding them takes a walk of its own, so it is put off until an output turns out to exist.
  std::once_flag found_;
  absl::flat_hash_set<FileIdentity> identities_;
};

}  // namespace sluice::cli
