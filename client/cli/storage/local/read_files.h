#pragma once

#include <absl/container/flat_hash_set.h>

#include <filesystem>
#include <mutex>
#include <string_view>
#include <vector>

#include "client/cli/file_identity.h"
#include "client/cli/storage/entry.h"

namespace sluice::cli {

// The files that a command reads, none of which it may replace. Thread-safe.
class ReadFiles {
 public:
  // These are the pictures and tars among `inputs`, and `others`, such as kernel files.
  ReadFiles(Entries inputs, std::vector<std::filesystem::path> others);

  bool Contains(FileIdentity file);
  bool Contains(const std::filesystem::path& path);

  // Throws kBadOption where `path`, which the user named with `flag`, is one of them.
  void CheckOutput(std::string_view flag, const std::filesystem::path& path);

 private:
  void Find();

  const Entries inputs_;
  const std::vector<std::filesystem::path> others_;
  // Finding them takes a system call for each, so it is put off until an output turns out to exist.
  std::once_flag found_;
  absl::flat_hash_set<FileIdentity> identities_;
};

}  // namespace sluice::cli
