#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

#include "client/cli/files.h"
#include "sluice/status.h"

namespace sluice::cli {

// Throws kBadOption where two of the paths are one file. Empty ones do not count.
void CheckReportsDiffer(std::initializer_list<std::filesystem::path> paths);

// Text that is written as a run goes, and appears whole at its end. A failure to write never stops
// the images. Not thread-safe.
class ReportFile {
 public:
  // Throws where the file, which the user named with `flag`, cannot be written.
  ReportFile(std::string_view flag, const std::filesystem::path& path);

  void Append(std::string_view text);

  // Puts the file in its place, or returns the first failure.
  [[nodiscard]] Status Finish();

 private:
  void Flush();

  AtomicFile file_;
  std::string unwritten_;
  Status status_;
};

}  // namespace sluice::cli
