#include "client/cli/filter/destination.h"

#include <format>
#include <utility>

#include "client/cli/files.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

// The canonical form of `path`, or empty where it cannot be resolved.
fs::path Real(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

// As Real, but a link at the end is not followed: a rename replaces the link, not its target.
fs::path RealEntry(const fs::path& path) {
  return Real(path.has_parent_path() ? path.parent_path() : ".") / path.filename();
}

[[noreturn]] void Refuse(const fs::path& result, std::string_view cause) {
  throw FileError(FileFault::kNameTaken, std::format("its result {} {}", result.string(), cause));
}

void MakeWritableFolder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw Error(Reason::kBadOption, std::format("cannot make the output folder {}: {}",
                                                folder.string(), error.message()));
  }
  const AtomicFile probe(folder / "");
}

fs::path FolderOf(const FilterCommand& command) {
  if (command.target == Target::kFolder) return command.output;
  if (command.target != Target::kFile) return {};
  return command.output.has_parent_path() ? command.output.parent_path() : ".";
}

}  // namespace

Destination::Destination(const FilterCommand& command)
    : command_(command), folder_(FolderOf(command)) {
  if (!folder_.empty()) {
    MakeWritableFolder(folder_);
    real_folder_ = Real(folder_);
  }
  for (const fs::path& input : command_.inputs) {
    std::error_code ignored;
    if (!fs::is_directory(input, ignored)) continue;
    if (fs::equivalent(input, folder_, ignored)) {
      throw Error(Reason::kBadOption,
                  std::format("{} is both an input and the output folder; inputs are never "
                              "overwritten, so give -o another",
                              input.string()));
    }
    real_input_folders_.insert(Real(input));
  }
}

fs::path Destination::Claim(const WalkEntry& input) {
  if (command_.target != Target::kFolder) return command_.output;
  const fs::path name = NameOf(input);
  fs::path result = folder_ / name;
  if (name.has_parent_path() && name.parent_path() != safe_subfolder_) {
    if (IsWalked(Real(result.parent_path()))) {
      CheckReplaceable(result);
      Refuse(result, "would lie in an input folder");
    }
    safe_subfolder_ = name.parent_path();
  }
  const bool all_may_clash = command_.any_names_may_clash();
  const bool renamed = name != input.relative;
  // Otherwise the names that stay are not remembered, so a renamed input looks for its namesake.
  std::error_code ignored;
  const bool has_namesake = !all_may_clash && renamed && input.kind != WalkEntry::Kind::kNamed &&
                            fs::exists(input.path.parent_path() / name.filename(), ignored);
  if (has_namesake || ((all_may_clash || renamed) &&
                       !claimed_.insert(std::hash<std::string>()(name.native())).second)) {
    Refuse(result, "is already that of another input");
  }
  return result;
}

void Destination::CheckReplaceable(const fs::path& result) {
  if (HoldsInput(result)) Refuse(result, "would overwrite an input");
}

void Destination::CheckPreview() const {
  const fs::path& preview = command_.preview;
  const auto refuse = [&](std::string_view why) {
    throw Error(Reason::kBadOption, std::format("--preview {} {}", preview.string(), why));
  };
  std::error_code ignored;
  const fs::file_status status = fs::status(preview, ignored);
  if (exists(status) && !is_regular_file(status)) refuse("is not a regular file");
  const fs::path real = RealEntry(preview);
  if (IsWalked(real.parent_path())) {
    refuse("would lie in an input folder; put it in the output folder, or elsewhere");
  }
  const fs::path as_result = real.lexically_relative(real_folder_);
  Walk walk(command_.inputs, folder_);
  while (const std::optional<WalkEntry> found = walk.Next()) {
    if (found->kind != WalkEntry::Kind::kFile && fs::equivalent(found->path, preview, ignored)) {
      refuse("would overwrite an input");
    }
    if (!folder_.empty() && NameOf(*found) == as_result) refuse("is also the name of a result");
  }
}

fs::path Destination::NameOf(const WalkEntry& input) const {
  if (command_.target == Target::kFile) return command_.output.filename();
  return ResultNameOf(input, command_.recipe);
}

bool Destination::HoldsInput(const fs::path& path) {
  if (std::error_code ignored; !fs::exists(fs::symlink_status(path, ignored))) return false;
  std::call_once(input_files_found_, [this] { real_input_files_ = FindInputsBeyondFolders(); });
  return !real_input_files_.empty() && real_input_files_.contains(RealEntry(path));
}

bool Destination::IsWalked(const fs::path& real_folder) const {
  for (fs::path above = real_folder; above != real_folder_; above = above.parent_path()) {
    if (real_input_folders_.contains(above)) return true;
    if (!above.has_relative_path()) break;
  }
  return false;
}

// Finds the inputs that a result could replace: files named on the command line, and the targets of
// links into the output folder. That takes a walk of its own, so it is put off until some result's
// path turns out to exist.
std::set<fs::path> Destination::FindInputsBeyondFolders() const {
  const std::string below_output = real_folder_ / "";
  std::set<fs::path> files;
  Walk walk(command_.inputs, folder_);
  while (const std::optional<WalkEntry> found = walk.Next()) {
    if (found->kind == WalkEntry::Kind::kNamed) {
      files.insert({RealEntry(found->path), Real(found->path)});
    } else if (found->kind == WalkEntry::Kind::kLinkToFile) {
      fs::path target = Real(found->path);
      if (target.native().starts_with(below_output)) files.insert(std::move(target));
    }
  }
  return files;
}

}  // namespace sluice::cli
