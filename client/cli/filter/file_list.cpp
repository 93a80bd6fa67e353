#include "client/cli/filter/file_list.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cerrno>
#include <format>
#include <fstream>
#include <iostream>
#include <iterator>
#include <system_error>

#include "client/cli/file_names.h"
#include "client/cli/fs.h"
#include "client/cli/storage/names.h"
#include "common/base/small_file.h"
#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

[[noreturn]] void RefuseList(const fs::path& list, std::string_view why) {
  throw Error(Reason::kBadOption, std::format("--files-from {}: {}", list.string(), why));
}

std::string ListText(const fs::path& list) {
  constexpr std::size_t kMostBytes = 1 << 30;
  std::ifstream file;
  if (list != kPipeName) file.open(list, std::ios::binary);
  std::istream& in = list == kPipeName ? std::cin : file;
  std::string text = ReadStream(in, kMostBytes);
  if (in) RefuseList(list, "it is larger than 1 GiB");
  if (!in.eof()) RefuseList(list, std::generic_category().message(errno));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    RefuseList(list, "it is UTF-16; save it as UTF-8");
  }
  if (FormatOfContent(std::as_bytes(std::span(text))) != nullptr) {
    RefuseList(list, "it is an image, and not a list of names");
  }
  return text;
}

// `find photos` writes the folder into each name, and `ls photos` does not.
std::optional<fs::path> FindListed(const fs::path& folder, std::string_view entry) {
  std::error_code ignored;
  for (const fs::path& path : {folder / entry, fs::path(entry)}) {
    if (!entry.empty() && fs::exists(fs::symlink_status(path, ignored))) return path;
  }
  return std::nullopt;
}

// A line without what editors and spreadsheets put around a name.
std::string_view BareName(std::string_view line) {
  line = Trim(line.substr(0, line.find_last_not_of(",;\t\r ") + 1));
  const bool quoted =
      line.size() >= 2 && line.front() == line.back() && (line[0] == '"' || line[0] == '\'');
  return quoted ? line.substr(1, line.size() - 2) : line;
}

// Objects cannot be looked for, so each line is a whole URL or a key below the prefix.
FileList ListedObjects(const fs::path& list, const std::vector<std::string_view>& lines,
                       const std::string& prefix) {
  FileList found;
  absl::flat_hash_set<std::string_view> seen;
  for (const std::string_view line : lines) {
    const std::string_view name = absl::StripPrefix(BareName(line), prefix);
    if (name.empty() || name.starts_with('#') || name.ends_with('/') || !seen.insert(name).second)
      continue;
    const std::optional<fs::path> plain = PlainPathOf(name);
    if (!plain || IsBucketUrl(name))
      RefuseList(list, std::format("{} does not lie under {}", Quoted(name), prefix));
    found.files.push_back({prefix + std::string(name), *plain});
  }
  return found;
}

// A name is taken as it stands where such a file exists. Empty for a blank line or a comment.
fs::path ListedPath(const fs::path& folder, std::string_view line) {
  if (const auto path = FindListed(folder, line)) return *path;
  line = BareName(line);
  std::string name(line);
  std::ranges::replace(name, '\\', '/');
  if (const auto path = FindListed(folder, name)) return *path;
  return line.empty() || line.starts_with('#') ? fs::path() : folder / line;
}

bool LiesIn(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

// A result keeps its path below the folder, or below the deepest one that holds every file.
void NameListedResults(std::vector<ListedFile>& files, const fs::path& folder) {
  fs::path top = (fs::absolute(folder / "name").lexically_normal()).parent_path();
  const auto outside = [&](const ListedFile& file) { return !LiesIn(file.relative, top); };
  if (std::ranges::any_of(files, outside)) top = fs::path(files.front().relative).parent_path();
  for (const ListedFile& file : files) {
    while (outside(file)) top = top.parent_path();
  }
  for (ListedFile& file : files) file.relative = fs::path(file.relative).lexically_relative(top);
}

}  // namespace

FileList ReadFileList(const fs::path& list, const fs::path& folder) {
  const std::string text = ListText(list);
  const auto has = [&](char letter) { return text.find(letter) != std::string::npos; };
  const char separator = has('\0') ? '\0' : (has('\n') ? '\n' : '\r');
  const std::vector<std::string_view> lines = Split(WithoutByteOrderMark(text), separator);
  if (IsBucketUrl(folder)) return ListedObjects(list, lines, AsPrefix(folder));
  const fs::path here = fs::current_path();
  FileList found;
  absl::flat_hash_set<std::string> seen;
  absl::flat_hash_set<std::string> with_entries;
  std::vector<fs::path> folders;
  for (const std::string_view line : lines) {
    if (IsBucketUrl(BareName(line)))
      RefuseList(list, "it names objects, so give their bucket or prefix as the input");
    fs::path path = ListedPath(folder, line);
    if (path.empty()) continue;
    if (path == kPipeName) path = "./-";
    fs::path whole = (here / path).lexically_normal();
    if (!whole.has_filename()) whole = whole.parent_path();
    if (!seen.insert(whole.native()).second) continue;
    with_entries.insert(whole.parent_path().native());
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
      folders.push_back(std::move(whole));
    } else {
      found.files.push_back({path, whole});
    }
  }
  for (const fs::path& listed : folders) {
    if (std::error_code ignored;
        with_entries.contains(listed.native()) || fs::is_empty(listed, ignored))
      continue;
    found.warnings.push_back(
        std::format("left out a folder in the list: name the files in {}", listed.string()));
  }
  NameListedResults(found.files, folder);
  return found;
}

}  // namespace sluice::cli
