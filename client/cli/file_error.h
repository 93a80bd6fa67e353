#pragma once

#include <string>

#include "sluice/status.h"

namespace sluice::cli {

// What can go wrong with a file or an object. These are not Reasons, as those are the wire's and a
// server opens no files.
enum class FileFault {
  kUnreadable,
  kUnwritable,
  kDiskFull,   // Every later write would fail too.
  kNameTaken,  // A result would replace an input or another result, or would become an input.
  // A bucket's store does not answer or refuses the run, so every later request would fail too.
  kStoreLost,
};

// A failure to read or write a file or an object. Its Reason is kBadRequest, so one that ends the
// command counts as wrong usage.
class FileError : public Error {
 public:
  FileError(FileFault fault, const std::string& message)
      : Error(Reason::kBadRequest, message), fault_(fault) {}

  [[nodiscard]] FileFault fault() const { return fault_; }

 private:
  FileFault fault_;
};

}  // namespace sluice::cli
