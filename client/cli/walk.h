#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sluice/recipe.h"

namespace sluice::cli {

// Something among the inputs that is not a folder to go into.
struct Found {
  enum class Kind {
    kNamed,  // On the command line. It may not exist.
    kFile,
    kLinkToFile,  // Or to nothing.
    kOther,       // A pipe, a device, a link to a folder.
    kUnreadableFolder,
  };

  Kind kind = Kind::kNamed;
  std::filesystem::path path;
  std::filesystem::path relative;  // Below its input folder; for a named file, its name.
  std::string error;               // Of an unreadable folder.
};

// By its extension or its first bytes. A named file is always taken for one, and a side-car never.
bool IsImage(const Found& found);

// The path of an input's result below the output folder. Without a format in the recipe it is the
// input's own, unless that has the extension of a format which is only read.
std::filesystem::path ResultNameOf(const Found& found, const Recipe& recipe);

// For what is no image: as ForeignKindOf, unless it is hidden or no file.
std::optional<std::string> ForeignPictureOf(const Found& found);

// Goes through the inputs, and holds only the folders on the way to the current one. It stays out
// of the output folder, if there is one.
class Walk {
 public:
  Walk(std::vector<std::filesystem::path> inputs, std::filesystem::path output);

  std::optional<Found> Next();

 private:
  struct Folder {
    std::filesystem::path path;
    std::filesystem::path relative;
    std::filesystem::directory_iterator entries;
    std::error_code error;
  };

  void Enter(const std::filesystem::path& path, const std::filesystem::path& relative);
  std::optional<Found> StepInFolder();

  const std::vector<std::filesystem::path> inputs_;
  const std::filesystem::path output_;
  std::size_t next_input_ = 0;
  std::vector<Folder> open_;
};

}  // namespace sluice::cli
