#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/cli/patterns.h"
#include "sluice/recipe.h"

namespace sluice::cli {

// One thing that a walk finds among the inputs: anything but a folder that it goes into.
struct WalkEntry {
  enum class Kind {
    kNamed,  // On the command line. It may not exist.
    kFile,
    kLinkToFile,  // Also a dangling link.
    kOther,       // A pipe, a device, a link to a folder.
    kUnreadableFolder,
  };

  Kind kind = Kind::kNamed;
  std::filesystem::path path;
  std::filesystem::path relative;  // Below its input folder; for a named file, its name.
  std::string error;               // Why a folder is unreadable.
};

// A file that --files-from names. These are strings, as a path takes several times their memory.
struct ListedFile {
  std::string path;
  std::string relative;
};

// Whether an entry is an image, by its extension or its first bytes. A named file always counts as
// one, and a side-car file never.
bool IsImage(const WalkEntry& found);

// The path of an input's result below the output folder. Without a format in the recipe it is the
// input's own, unless that has the extension of a format which is only read.
std::filesystem::path ResultNameOf(const WalkEntry& found, const Recipe& recipe,
                                   std::string_view suffix);

// Walks the inputs depth first, and holds only the folders on the way to the current one. It stays
// out of the output folders.
class Walk {
 public:
  // It ends with the `listed` files, which it borrows.
  Walk(std::vector<std::filesystem::path> inputs, std::vector<std::filesystem::path> outputs,
       Patterns patterns = {}, std::span<const ListedFile> listed = {});

  std::optional<WalkEntry> Next();

 private:
  struct Folder {
    std::filesystem::path path;
    std::filesystem::path relative;
    std::filesystem::directory_iterator entries;
    std::error_code error;
  };

  std::optional<WalkEntry> NextOfAll();
  void Enter(const std::filesystem::path& path, const std::filesystem::path& relative);
  std::optional<WalkEntry> StepInFolder();

  const std::vector<std::filesystem::path> inputs_;
  const std::vector<std::filesystem::path> outputs_;
  const Patterns patterns_;
  std::span<const ListedFile> listed_;
  std::size_t next_input_ = 0;
  std::vector<Folder> open_;
};

}  // namespace sluice::cli
