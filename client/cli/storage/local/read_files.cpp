#include "client/cli/storage/local/read_files.h"

#include <unistd.h>

#include <format>
#include <utility>

#include "client/cli/file_names.h"
#include "client/cli/fs.h"
#include "sluice/status.h"

namespace sluice::cli {

ReadFiles::ReadFiles(Entries inputs, std::vector<fs::path> others)
    : inputs_(std::move(inputs)), others_(std::move(others)) {}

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
  while (const std::optional<Entry> found = inputs_()) {
    if (found->path == kPipeName) {
      add(IdentityOfRegularFile(STDIN_FILENO));
    } else if (HasResult(*found) || ForeignKindOf(found->path)) {
      add(IdentityOf(found->path));
    }
  }
}

}  // namespace sluice::cli
