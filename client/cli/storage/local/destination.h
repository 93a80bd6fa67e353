#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include "client/cli/filter/settings.h"
#include "client/cli/storage/inputs.h"
#include "client/cli/storage/local/read_files.h"

namespace sluice::cli {

// Guards the local files from one Output: it gives each result its path, and refuses one that would
// harm an input, an original or another result. Of an Output to a bucket, it only checks the
// reports.
class Destination {
 public:
  // Makes the output folder, except in a dry run. Throws kBadOption where it cannot be written or
  // is one of the inputs, and where a report or the preview may not go to its path.
  Destination(const FilterCommand& command, const Output& output, Inputs& inputs);

  [[nodiscard]] const Output& output() const { return output_; }

  // The path for this input's result. Throws kNameTaken where an earlier input has claimed it, or
  // where writing there would add an input. Not thread-safe.
  std::filesystem::path Claim(const Entry& input);

  // Throws kNameTaken where the file at a claimed path is one that the run reads. Thread-safe, as
  // are the methods below.
  void CheckIsNoInput(const std::filesystem::path& result, const std::filesystem::path& input);

  // Throws kNameTaken where that file may be an original: it lies inside an input folder, has no
  // stamp, and differs from the result's `bytes`. Where no file can have a stamp, it returns a
  // warning instead.
  [[nodiscard]] std::optional<std::string> CheckIsNoOriginal(const std::filesystem::path& result,
                                                             const Bytes& bytes) const;

  // One of the originals that the run will not read, as they lie in the output folder.
  [[nodiscard]] std::optional<std::filesystem::path> FindUnreadOriginal() const;

  // Whether the run reads this folder, or writes to it.
  [[nodiscard]] bool Covers(const std::filesystem::path& folder) const;

  // The output folder, or the nearest one above it that was there before the run.
  [[nodiscard]] const std::filesystem::path& old_folder() const { return old_folder_; }

 private:
  struct Place {
    bool walked = false;  // The run reads what is here.
    bool in_input = false;
  };

  [[nodiscard]] bool IsAmongOriginals(const std::filesystem::path& result) const;
  [[nodiscard]] Place PlaceOf(const std::filesystem::path& folder) const;
  [[nodiscard]] std::filesystem::path ResultOf(const Entry& input) const;
  void CheckOtherOutputs(Inputs& inputs);
  void CheckPreview() const;

  const FilterCommand& command_;
  const Output& output_;
  const std::filesystem::path folder_;  // Empty where no file is written.
  const std::filesystem::path old_folder_;
  std::optional<FileIdentity> folder_identity_;
  absl::flat_hash_set<FileIdentity> input_folders_;
  // Those that hold listed inputs, or named ones whose results get a suffix.
  absl::flat_hash_set<FileIdentity> folders_of_files_;
  ReadFiles read_files_;
  bool can_stamp_ = false;
  bool inside_input_ = false;  // The output folder lies in an input folder.
  // The last folder that was found to lie in no input folder, and its path without links.
  std::filesystem::path safe_folder_;
  std::filesystem::path real_safe_folder_;
  // Hashes of the results' paths, without links. Names were compared before the run, but a folder
  // may gain files during it, and links may join two output folders.
  absl::flat_hash_set<std::size_t> claimed_;
};

}  // namespace sluice::cli
