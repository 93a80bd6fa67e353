#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/storage/entry.h"

namespace sluice::cli {

// Keeps entries as they are first asked for, so that a run can go through them several times and
// still lists its inputs once. All but the first MiB is kept in a temporary file. Thread-safe.
class Listing {
 public:
  explicit Listing(Entries first) : first_(std::move(first)) {}

  // Every entry, from the start. It borrows the listing.
  Entries Replay();

 private:
  struct Page {
    std::string bytes;  // Empty where they are in the file.
    std::uint64_t offset = 0;
    std::size_t size = 0;
  };

  // Empty past the last.
  std::string PageAt(std::size_t index);
  void AddPage();

  std::mutex mutex_;
  Entries first_;  // Null once it has ended.
  std::vector<Page> pages_;
  std::unique_ptr<AtomicFile> file_;
  std::uint64_t file_bytes_ = 0;
};

}  // namespace sluice::cli
