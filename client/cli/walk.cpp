#include "client/cli/walk.h"

#include <algorithm>
#include <utility>

#include "client/cli/file_names.h"
#include "client/cli/files.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

// The kind of a folder's entry, or nothing for a subfolder. Only links cost a system call, as the
// listing gives each entry's type.
std::optional<WalkEntry::Kind> KindOf(const fs::directory_entry& entry) {
  std::error_code error;
  const bool link = entry.is_symlink(error);
  if (!link && entry.is_directory(error)) return std::nullopt;
  if (!entry.is_regular_file(error) && entry.exists(error)) return WalkEntry::Kind::kOther;
  return link ? WalkEntry::Kind::kLinkToFile : WalkEntry::Kind::kFile;
}

// A hidden file's extension proves nothing: macOS's `._a.jpg` is no picture.
bool IsHidden(const fs::path& path) { return path.filename().native().starts_with('.'); }

}  // namespace

bool IsImage(const WalkEntry& found) {
  if (found.kind == WalkEntry::Kind::kNamed) return true;
  if (found.kind != WalkEntry::Kind::kFile && found.kind != WalkEntry::Kind::kLinkToFile)
    return false;
  const bool named = FormatOfName(found.path) != nullptr || UnpackedFitsName(found.path);
  if (named && !IsHidden(found.path)) return true;
  return !SideCarSuffixOf(found.path) && StartsAsImage(found.path);
}

fs::path ResultNameOf(const WalkEntry& found, const Recipe& recipe, std::string_view suffix) {
  std::optional<Format> format = recipe.encoding.format;
  const FormatInfo* named = FormatOfName(found.relative);
  const auto real_format = [&] {
    std::error_code ignored;
    return fs::is_regular_file(found.path, ignored) ? FormatOfFile(found.path) : nullptr;
  };
  if (!format && named != nullptr && named->output == nullptr) {
    // A file that is really in a format which is written keeps that format, and so its name.
    const FormatInfo* real = real_format();
    if (real == nullptr || real->output == nullptr)
      format = (real != nullptr ? real : named)->default_output;
  }
  // No result is gzipped, so that of `m31.gz` must not end in `.gz` either.
  if (!format && Lower(found.relative.extension().native()) == ".gz") {
    if (const FormatInfo* real = real_format()) format = real->default_output;
  }
  return WithSuffix(ResultName(found.relative, format, recipe.options.output_type), suffix);
}

Walk::Walk(std::vector<fs::path> inputs, std::vector<fs::path> outputs, Patterns patterns,
           std::span<const ListedFile> listed)
    : inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      patterns_(std::move(patterns)),
      listed_(listed) {}

std::optional<WalkEntry> Walk::Next() {
  while (std::optional<WalkEntry> found = NextOfAll()) {
    const bool may_hold_some = found->kind == WalkEntry::Kind::kUnreadableFolder;
    if (may_hold_some || patterns_.Takes(found->path, found->relative)) return found;
  }
  return std::nullopt;
}

std::optional<WalkEntry> Walk::NextOfAll() {
  while (!open_.empty() || next_input_ < inputs_.size()) {
    if (open_.empty()) {
      const fs::path& input = inputs_[next_input_++];
      std::error_code ignored;
      if (input == kPipeName || !fs::is_directory(input, ignored)) {
        return WalkEntry{WalkEntry::Kind::kNamed, input, input.filename()};
      }
      Enter(input, {});
    }
    if (std::optional<WalkEntry> found = StepInFolder()) return found;
  }
  if (listed_.empty()) return std::nullopt;
  const ListedFile& file = std::exchange(listed_, listed_.subspan(1)).front();
  return WalkEntry{WalkEntry::Kind::kNamed, file.path, file.relative};
}

void Walk::Enter(const fs::path& path, const fs::path& relative) {
  Folder& folder = open_.emplace_back(Folder{path, relative});
  folder.entries = fs::directory_iterator(path, folder.error);
}

std::optional<WalkEntry> Walk::StepInFolder() {
  Folder& folder = open_.back();
  if (folder.error || folder.entries == fs::directory_iterator()) {
    const Folder done = std::move(folder);
    open_.pop_back();
    if (!done.error) return std::nullopt;
    return WalkEntry{WalkEntry::Kind::kUnreadableFolder, done.path, done.relative,
                     done.error.message()};
  }
  const fs::directory_entry entry = *folder.entries;
  folder.entries.increment(folder.error);
  if (AtomicFile::IsPartial(entry.path())) return std::nullopt;

  const fs::path relative = folder.relative / entry.path().filename();
  if (const auto kind = KindOf(entry)) return WalkEntry{*kind, entry.path(), relative};
  const auto is_here = [&](const fs::path& output) {
    std::error_code ignored;
    return fs::equivalent(entry.path(), output, ignored);
  };
  if (std::ranges::none_of(outputs_, is_here) && !patterns_.Excludes(entry.path(), relative)) {
    Enter(entry.path(), relative);
  }
  return std::nullopt;
}

}  // namespace sluice::cli
