#include "client/cli/storage/local/walk.h"

#include <algorithm>
#include <utility>

#include "client/cli/file_names.h"
#include "client/cli/files.h"
#include "client/cli/fs.h"

namespace sluice::cli {
namespace {

// The kind of a folder's entry, or nothing for a subfolder. Only links cost a system call, as the
// listing gives each entry's type.
std::optional<Entry::Kind> KindOf(const fs::directory_entry& entry) {
  std::error_code error;
  const bool link = entry.is_symlink(error);
  if (!link && entry.is_directory(error)) return std::nullopt;
  if (!entry.is_regular_file(error) && entry.exists(error)) return Entry::Kind::kOther;
  return link ? Entry::Kind::kLinkToFile : Entry::Kind::kFile;
}

}  // namespace

Walk::Walk(std::vector<fs::path> inputs, std::vector<fs::path> outputs, Patterns patterns,
           bool sorted)
    : inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      patterns_(std::move(patterns)),
      sorted_(sorted) {}

std::optional<Entry> Walk::Next() {
  while (std::optional<Entry> found = NextOfAll()) {
    const bool may_hold_some = found->kind == Entry::Kind::kUnreadableFolder;
    if (may_hold_some || patterns_.Takes(found->path, found->relative)) return found;
  }
  return std::nullopt;
}

std::optional<Entry> Walk::NextOfAll() {
  while (!open_.empty() || next_input_ < inputs_.size()) {
    if (open_.empty()) {
      const fs::path& input = inputs_[next_input_++];
      std::error_code ignored;
      if (input == kPipeName || !fs::is_directory(input, ignored)) {
        return Entry{Entry::Kind::kNamed, input, input.filename()};
      }
      Enter(input, {});
    }
    if (std::optional<Entry> found = StepInFolder()) return found;
  }
  return std::nullopt;
}

void Walk::Enter(const fs::path& path, const fs::path& relative) {
  Folder& folder = open_.emplace_back(Folder{path, relative});
  folder.entries = fs::directory_iterator(path, folder.error);
  if (!sorted_) return;
  for (; folder.entries != fs::directory_iterator(); folder.entries.increment(folder.error))
    folder.sorted.push_back(*folder.entries);
  std::ranges::sort(folder.sorted, std::greater(),
                    [](const fs::directory_entry& it) -> auto& { return it.path().native(); });
}

std::optional<Entry> Walk::StepInFolder() {
  Folder& folder = open_.back();
  if (folder.sorted.empty() && (folder.error || folder.entries == fs::directory_iterator())) {
    const Folder done = std::move(folder);
    open_.pop_back();
    if (!done.error) return std::nullopt;
    return Entry{Entry::Kind::kUnreadableFolder, done.path, done.relative,
                 "cannot read the folder: " + done.error.message()};
  }
  const fs::directory_entry entry = sorted_ ? folder.sorted.back() : *folder.entries;
  if (sorted_) {
    folder.sorted.pop_back();
  } else {
    folder.entries.increment(folder.error);
  }
  if (AtomicFile::IsPartial(entry.path())) return std::nullopt;

  const fs::path relative = folder.relative / entry.path().filename();
  if (const auto kind = KindOf(entry)) return Entry{*kind, entry.path(), relative};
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
