#pragma once

#include <filesystem>
#include <string>

#include "client/cli/files.h"
#include "client/cli/outcome.h"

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
  void Flush();

  const Syntax syntax_;
  AtomicFile file_;
  std::string unwritten_;
  bool has_rows_ = false;
  Status status_;
};

}  // namespace sluice::cli
