#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "sluice/recipe.h"

namespace sluice::cli {

// One thing that is found among the inputs: anything but a folder that is gone into.
struct Entry {
  enum class Kind : char {
    kNamed,  // On the command line, or in a list. It may not exist.
    kFile,
    kLinkToFile,  // Also a dangling link.
    kObject,      // Under a bucket's prefix.
    kTar,         // One that the run opens, wherever it lies.
    kOther,       // A pipe, a device, a link to a folder.
    kUnreadableFolder,
    kUnsafeKey,  // An object whose key is no path.
  };

  Kind kind = Kind::kNamed;
  std::filesystem::path path;         // Or a URL.
  std::filesystem::path relative;     // Below its input folder; for a named file, its name.
  std::string error;                  // The message for either of the last two kinds.
  std::optional<std::uint64_t> size;  // Where the listing told it.
};

// Gives one entry at each call, and nothing from the end on.
using Entries = std::function<std::optional<Entry>()>;

// A file that --files-from names. These are strings, as a path takes several times their memory.
struct ListedFile {
  std::string path;
  std::string relative;
};

// Whether the name says that it is an image. A hidden file's proves nothing: macOS's `._a.jpg` is
// no picture.
bool HasImageExtension(const std::filesystem::path& path);

// Whether an entry is an image, by its extension or its first bytes. A named file always counts as
// one, and a side-car file never. An object without an extension does until it has been read.
bool IsImage(const Entry& found);
// Whether a run makes a result of it.
inline bool HasResult(const Entry& found) {
  return found.kind == Entry::Kind::kTar || IsImage(found);
}

// The path of an input's result below the output folder. Without a format in the recipe it is the
// input's own, unless that has the extension of a format which is only read.
std::filesystem::path ResultNameOf(const Entry& found, const Recipe& recipe,
                                   std::string_view suffix);

}  // namespace sluice::cli
