#include "client/cli/walk.h"

#include <utility>

#include "client/cli/file_names.h"
#include "client/cli/files.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

// Nothing for a folder. Only links cost a system call, as the listing gives each entry's type.
std::optional<Found::Kind> KindOf(const fs::directory_entry& entry) {
  std::error_code error;
  const bool link = entry.is_symlink(error);
  if (!link && entry.is_directory(error)) return std::nullopt;
  if (!entry.is_regular_file(error) && entry.exists(error)) return Found::Kind::kOther;
  return link ? Found::Kind::kLinkToFile : Found::Kind::kFile;
}

// Such a file may borrow a picture's name, as macOS's `._a.jpg` does.
bool IsHidden(const fs::path& path) { return path.filename().native().starts_with('.'); }

// Pictures that only serve the one beside them: GDAL's overviews and masks, a camera's thumbnails.
bool IsSideCar(const fs::path& path) {
  const std::string extension = Lower(path.extension().native());
  return extension == ".ovr" || extension == ".msk" || extension == ".thm";
}

}  // namespace

bool IsImage(const Found& found) {
  if (found.kind == Found::Kind::kNamed) return true;
  if (found.kind != Found::Kind::kFile && found.kind != Found::Kind::kLinkToFile) return false;
  if (!IsHidden(found.path) && FormatOfName(found.path) != nullptr) return true;
  return !IsSideCar(found.path) && StartsAsImage(found.path);
}

fs::path ResultNameOf(const Found& found, const Recipe& recipe) {
  std::optional<Format> format = recipe.encoding.format;
  const FormatInfo* named = FormatOfName(found.relative);
  if (!format && named != nullptr && named->output == nullptr) {
    // A file that is really in a format which is written keeps that format, and so its name.
    std::error_code ignored;
    const FormatInfo* real =
        fs::is_regular_file(found.path, ignored) ? FormatOfFile(found.path) : nullptr;
    if (real == nullptr || real->output == nullptr)
      format = (real != nullptr ? real : named)->default_output;
  }
  return ResultName(found.relative, format, recipe.options.output_type);
}

std::optional<std::string> ForeignPictureOf(const Found& found) {
  if (found.kind == Found::Kind::kOther || IsHidden(found.path)) return std::nullopt;
  return ForeignKindOf(found.path);
}

Walk::Walk(std::vector<fs::path> inputs, fs::path output)
    : inputs_(std::move(inputs)), output_(std::move(output)) {}

std::optional<Found> Walk::Next() {
  while (!open_.empty() || next_input_ < inputs_.size()) {
    if (open_.empty()) {
      const fs::path& input = inputs_[next_input_++];
      std::error_code ignored;
      if (input == kPipeName || !fs::is_directory(input, ignored)) {
        return Found{Found::Kind::kNamed, input, input.filename()};
      }
      Enter(input, {});
    }
    if (std::optional<Found> found = StepInFolder()) return found;
  }
  return std::nullopt;
}

void Walk::Enter(const fs::path& path, const fs::path& relative) {
  Folder& folder = open_.emplace_back(Folder{path, relative});
  folder.entries = fs::directory_iterator(path, folder.error);
}

std::optional<Found> Walk::StepInFolder() {
  Folder& folder = open_.back();
  if (folder.error || folder.entries == fs::directory_iterator()) {
    const Folder done = std::move(folder);
    open_.pop_back();
    if (!done.error) return std::nullopt;
    return Found{Found::Kind::kUnreadableFolder, done.path, done.relative, done.error.message()};
  }
  const fs::directory_entry entry = *folder.entries;
  folder.entries.increment(folder.error);
  if (AtomicFile::IsPartial(entry.path())) return std::nullopt;

  const fs::path relative = folder.relative / entry.path().filename();
  if (const auto kind = KindOf(entry)) return Found{*kind, entry.path(), relative};
  if (std::error_code ignored; !fs::equivalent(entry.path(), output_, ignored)) {
    Enter(entry.path(), relative);
  }
  return std::nullopt;
}

}  // namespace sluice::cli
