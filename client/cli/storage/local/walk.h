#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "client/cli/patterns.h"
#include "client/cli/storage/entry.h"

namespace sluice::cli {

// Walks local inputs depth first, and holds only the folders on the way to the current one. It
// stays out of the output folders.
class Walk {
 public:
  // With `sorted`, it holds the names in each of those folders too, and goes by their bytes.
  Walk(std::vector<std::filesystem::path> inputs, std::vector<std::filesystem::path> outputs,
       Patterns patterns = {}, bool sorted = false);

  std::optional<Entry> Next();

 private:
  struct Folder {
    std::filesystem::path path;
    std::filesystem::path relative;
    std::filesystem::directory_iterator entries;
    std::error_code error;
    std::vector<std::filesystem::directory_entry> sorted;  // The last is next.
  };

  std::optional<Entry> NextOfAll();
  void Enter(const std::filesystem::path& path, const std::filesystem::path& relative);
  std::optional<Entry> StepInFolder();

  const std::vector<std::filesystem::path> inputs_;
  const std::vector<std::filesystem::path> outputs_;
  const Patterns patterns_;
  const bool sorted_;
  std::size_t next_input_ = 0;
  std::vector<Folder> open_;
};

}  // namespace sluice::cli
