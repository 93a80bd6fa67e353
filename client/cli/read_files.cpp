#include "client/cli/read_files.h"

#include <unistd.h>

#include <format>
#include <utility>

#include "client/cli/file_names.h"
#include "sluice/status.h"

namespace sluice::cli {

namespace fs = std::filesystem;

ReadFiles::ReadFiles(std::vector<fs::path> inputs, std::vector<fs::path> outputs,
                     std::vector<fs::path> others, std::span<const ListedFile> listed)
    : inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      others_(std::move(others)),
      listed_(listed) {}

bool ReadFiles::Contains(FileIdentity file) {
  std::call_once(found_, [this] { Find(); });
  return identities_.contains(file);
}

bool ReadFiles::Contains(const fs::path& path) {
  const std::optional<FileIdentity> file = IdentityOf(path);
  return file && Contains(*file);
}

void ReadFiles::CheckOutput(std::string_view flag, const fs::path& path) {
  if (!Contains(path)) return;
  throw Error(Reason::kBadOption,
              std::format("{} {} would overwrite an input", flag, path.string()));
}

void ReadFiles::Find() {
  const auto add = [this](std::optional<FileIdentity> file) {
    if (file) identities_.insert(*file);
  };
  for (const fs::path& path : others_) add(IdentityOf(path));
  Walk walk(inputs_, outputs_, {}, listed_);
  while (const std::optional<WalkEntry> found = walk.Next()) {
    if (found->path == kPipeName) {
      add(IdentityOfRegularFile(STDIN_FILENO));
    } else if (IsImage(*found) || ForeignKindOf(found->path)) {
      add(IdentityOf(found->path));
    }
  }
}

}  // namespace sluice::cli
