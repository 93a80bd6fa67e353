#pragma once

#include <cstddef>
#include <ctime>
#include <filesystem>
#include <span>

#include "common/base/regular_file.h"

namespace sluice::cli {

// A regular file's bytes, which the system reads as they are touched.
class MappedFile {
 public:
  // Throws a FileError.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  // Stops counting the pages that were touched as this program's memory. Thread-safe.
  void DropPages() const;
  // Throws a FileError if what has been read may not be the file as it was opened. Thread-safe.
  void CheckIsUnchanged() const;

 private:
  Descriptor file_;
  timespec modified_{};
  std::span<std::byte> bytes_;
};

}  // namespace sluice::cli
