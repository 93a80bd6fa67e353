#include "client/cli/storage/local/destination.h"

#include <algorithm>
#include <format>
#include <utility>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/fs.h"
#include "client/cli/report/report_file.h"
#include "client/cli/storage/local/result_stamp.h"
#include "client/cli/storage/local/walk.h"
#include "client/cli/storage/names.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

constexpr std::string_view kOverwritesOriginal =
    "would overwrite a file inside an input folder that Sluice has not marked as its own; move "
    "that file away, or choose a place outside the inputs";

[[noreturn]] void Refuse(const fs::path& result, std::string_view cause) {
  throw FileError(FileFault::kNameTaken, std::format("its result {} {}", result.string(), cause));
}

[[noreturn]] void RefuseOutput(std::string_view flag, const fs::path& path, std::string_view why) {
  throw Error(Reason::kBadOption, std::format("{} {} {}", flag, path.string(), why));
}

void MakeOutputFolder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw Error(Reason::kBadOption, std::format("cannot make the output folder {}: {}",
                                                folder.string(), error.message()));
  }
}

fs::path FolderOf(const Output& output) {
  if (IsBucketUrl(output.output)) return {};
  if (output.target == Target::kFolder) return output.output;
  const bool one_file = output.target == Target::kFile || output.target == Target::kTar;
  return one_file ? FolderAbove(output.output) : fs::path();
}

// What the patterns leave out must not be replaced either. The listing lacks that, so it takes a
// walk of its own.
Entries ProtectedInputs(const FilterCommand& command, Inputs& inputs) {
  if (command.patterns.empty()) return inputs.OfAllShards();
  const bool lists = !command.files_from.empty();
  return [listed = std::span(command.listed),
          walk = std::make_shared<Walk>(lists ? std::vector<fs::path>() : command.inputs,
                                        command.output_paths())]() mutable {
    if (listed.empty()) {
      std::optional<Entry> found = walk->Next();
      if (found && IsTarName(found->path)) found->kind = Entry::Kind::kTar;
      return found;
    }
    return std::optional(Entry{.path = std::exchange(listed, listed.subspan(1)).front().path});
  };
}

fs::path NearestExisting(fs::path folder) {
  folder = FolderAbove(folder / "name");  // As the results' paths will spell it.
  while (!IdentityOf(folder) && folder != FolderAbove(folder)) folder = FolderAbove(folder);
  return folder;
}

// Whether replacing the file would lose something that no run of Sluice can be known to have made.
bool IsUnstamped(const fs::path& path) {
  std::error_code none;
  return fs::file_size(path, none) > 0 && !none && !IsAsStamped(path);
}

}  // namespace

Destination::Destination(const FilterCommand& command, const Output& output, Inputs& inputs)
    : command_(command),
      output_(output),
      folder_(FolderOf(output)),
      old_folder_(NearestExisting(folder_)),
      read_files_(ProtectedInputs(command, inputs), command.other_inputs) {
  if (std::error_code ignored; command.dry_run) {
    can_stamp_ = true;
    if (!folder_.empty() && !fs::is_directory(old_folder_, ignored))
      RefuseOutput(output.flag, output.output, "is not a folder");
  } else if (!folder_.empty()) {
    MakeOutputFolder(folder_);
    can_stamp_ = CanStamp(AtomicFile(folder_ / ""));  // This throws if it is not writable.
  }
  folder_identity_ = IdentityOf(folder_);
  for (const fs::path& input : command_.inputs) {
    std::error_code ignored;
    const std::optional<FileIdentity> identity = IdentityOf(input);
    if (!identity || input == kPipeName || !fs::is_directory(input, ignored)) continue;
    if (identity == folder_identity_ && output.target != Target::kTar) {
      throw Error(Reason::kBadOption,
                  std::format("{} is both an input and the output folder; inputs are never "
                              "overwritten, so give {} another",
                              input.string(), output.flag));
    }
    input_folders_.insert(*identity);
  }
  inside_input_ = !folder_.empty() && PlaceOf(folder_).in_input;
  const auto add_folder_of = [this](const fs::path& file) {
    if (const auto identity = IdentityOf(FolderAbove(file))) folders_of_files_.insert(*identity);
  };
  for (const ListedFile& file : command.listed) add_folder_of(file.path);
  for (const fs::path& input : command.inputs) {
    if (std::error_code ignored; !output.suffix.empty() && !fs::is_directory(input, ignored))
      add_folder_of(input);
  }
  CheckOtherOutputs(inputs);
}

fs::path Destination::Claim(const Entry& input) {
  fs::path result = ResultOf(input);
  if (output_.target != Target::kFolder) return result;
  if (result.parent_path() != safe_folder_) {
    if (PlaceOf(result.parent_path()).walked) {
      CheckIsNoInput(result, input.path);
      Refuse(result, "would lie in an input folder");
    }
    safe_folder_ = result.parent_path();
    real_safe_folder_ = RealPath(safe_folder_);
    if (real_safe_folder_.empty()) real_safe_folder_ = safe_folder_;
  }
  if (!claimed_.insert(absl::HashOf(real_safe_folder_.native(), result.filename().native()))
           .second) {
    Refuse(result, "is already that of another input");
  }
  return result;
}

void Destination::CheckIsNoInput(const fs::path& result, const fs::path& input) {
  const std::optional<FileIdentity> file = IdentityOf(result);
  // Its own input is asked anew, as FAT and FUSE may renumber a file during a long run.
  if (file && (file == IdentityOf(input) || read_files_.Contains(*file))) {
    Refuse(result, "would overwrite an input");
  }
  // Inputs may be reached through a link to a folder, which a rename would replace.
  if (std::error_code ignored;
      file && fs::is_directory(result, ignored) && fs::is_symlink(result, ignored)) {
    Refuse(result, "would overwrite a link to a folder");
  }
}

std::optional<std::string> Destination::CheckIsNoOriginal(const fs::path& result,
                                                          const Bytes& bytes) const {
  if (!IsAmongOriginals(result) || !IsUnstamped(result) || HasSameBytes(result, bytes))
    return std::nullopt;
  if (can_stamp_) Refuse(result, kOverwritesOriginal);
  return std::format(
      "replaced a file inside an input folder: on this file system, Sluice cannot tell whether {} "
      "was an earlier result or an original",
      result.string());
}

std::optional<fs::path> Destination::FindUnreadOriginal() const {
  if (!inside_input_ || !can_stamp_ || output_.target == Target::kTar) return std::nullopt;
  Walk walk({folder_}, {});
  while (const std::optional<Entry> found = walk.Next()) {
    if (IsImage(*found) && IsUnstamped(found->path)) return found->path;
  }
  return std::nullopt;
}

bool Destination::IsAmongOriginals(const fs::path& result) const {
  if (inside_input_ || folders_of_files_.empty()) return inside_input_;
  const std::optional<FileIdentity> folder = IdentityOf(FolderAbove(result));
  return folder && folders_of_files_.contains(*folder);
}

bool Destination::Covers(const fs::path& folder) const {
  return PlaceOf(folder).walked || IdentityOf(folder) == folder_identity_;
}

Destination::Place Destination::PlaceOf(const fs::path& folder) const {
  bool in_output = false;
  for (fs::path above = RealPath(folder);; above = above.parent_path()) {
    if (const std::optional<FileIdentity> identity = IdentityOf(above)) {
      if (input_folders_.contains(*identity)) return {.walked = !in_output, .in_input = true};
      in_output |= identity == folder_identity_;
    }
    if (!above.has_relative_path()) return {};
  }
}

fs::path Destination::ResultOf(const Entry& input) const {
  if (output_.target != Target::kFolder) return output_.output;
  return folder_ / ResultNameOf(input, output_.recipe, output_.suffix);
}

void Destination::CheckOtherOutputs(Inputs& inputs) {
  CheckReportsDiffer({command_.timings, command_.trace, command_.preview});
  std::vector<std::pair<std::string_view, fs::path>> outputs{{"--timings", command_.timings},
                                                             {"--trace", command_.trace},
                                                             {"--preview", command_.preview}};
  std::erase_if(outputs, [](const auto& output) { return output.second.empty(); });
  for (const auto& [flag, path] : outputs) read_files_.CheckOutput(flag, path);
  if (!command_.preview.empty() && &output_ == &command_) CheckPreview();

  if (output_.target == Target::kPipe) {
    const std::optional<FileIdentity> file = IdentityOfRegularFile(STDOUT_FILENO);
    if (file && read_files_.Contains(*file)) RefuseOutput("-o", "-", "would overwrite an input");
    for (const auto& [flag, path] : outputs) {
      if (file && IdentityOf(path) == file) RefuseOutput(flag, path, "is also the standard output");
    }
  }
  if (outputs.empty() || folder_.empty()) return;
  // A report follows a link, so a result may clash with either name.
  std::vector<std::pair<std::string_view, fs::path>> names = outputs;
  for (const auto& [flag, path] : outputs) names.emplace_back(flag, RealPath(path));
  const Entries next = inputs.OfAllShards();
  while (const std::optional<Entry> found = next()) {
    const fs::path result = ResultOf(*found);
    for (const auto& [flag, path] : names) {
      if (IsSameName(result, path) && HasResult(*found)) {
        RefuseOutput(flag, path, "is also the name of a result");
      }
    }
  }
}

void Destination::CheckPreview() const {
  const fs::path& preview = command_.preview;
  const auto refuse = [&](std::string_view why) { RefuseOutput("--preview", preview, why); };
  std::error_code ignored;
  const fs::file_status status = fs::status(preview, ignored);
  if (exists(status) && !is_regular_file(status)) refuse("is not a regular file");
  const Place place = PlaceOf(FolderAbove(preview));
  if (place.walked) {
    refuse("would lie in an input folder; put it in the output folder, or elsewhere");
  }
  if (place.in_input && can_stamp_ && IsUnstamped(preview)) refuse(kOverwritesOriginal);
}

}  // namespace sluice::cli
