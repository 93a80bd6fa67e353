#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "client/cli/storage/entry.h"

namespace sluice::cli {

struct FileList {
  std::vector<ListedFile> files;  // Each once, in the list's order.
  std::vector<std::string> warnings;
};

// Reads what --files-from names, or stdin for `-`. The entries lie below `folder`, if that is not
// empty; it may be a bucket's prefix. Throws kBadOption.
FileList ReadFileList(const std::filesystem::path& list, const std::filesystem::path& folder);

}  // namespace sluice::cli
