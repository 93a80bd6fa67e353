#pragma once

#include <filesystem>
#include <string>

#include "client/cli/report/outcome.h"
#include "client/cli/report/report_file.h"

namespace sluice::cli {

// A row for each image, written as the run goes. Not thread-safe.
class TimingsFile {
 public:
  enum class Syntax { kJson, kCsv };

  // Throws kBadOption unless the extension is .json or .csv.
  static Syntax SyntaxOf(const std::filesystem::path& path);

  // Throws where the file cannot be written.
  explicit TimingsFile(const std::filesystem::path& path);

  void Add(const Outcome& outcome);

  // Puts the file in its place, or returns the first failure, which never stops the images.
  [[nodiscard]] Status Finish();

 private:
  const Syntax syntax_;
  ReportFile file_;
  bool has_rows_ = false;
};

}  // namespace sluice::cli
