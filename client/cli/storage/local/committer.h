#pragma once

#include <absl/container/flat_hash_set.h>

#include <condition_variable>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "client/cli/file_identity.h"
#include "client/cli/files.h"
#include "client/cli/report/outcome.h"

namespace sluice::cli {

// Lets the process hold as many open results as a Committer wants, if it may. Call it before any
// thread starts: once they share the table of descriptors, each growth of it stalls them all.
void AllowOpenResults();

// Gives results their names, each only once its bytes are on the disk, so that a power cut leaves
// a result whole or absent. It syncs in batches, on a thread of its own. Thread-safe.
class Committer {
 public:
  using Done = std::function<void(const Outcome&)>;

  // Folders below `old_folders` may be new. `done` gets each outcome when it is final, on any of up
  // to `threads` threads.
  Committer(std::set<std::filesystem::path> old_folders, int threads, Done done);
  Committer(const Committer&) = delete;
  Committer& operator=(const Committer&) = delete;
  ~Committer();

  // Takes a file that has all its bytes. Blocks while the disk is far behind.
  // Its `side_cars` get their names first, so that a result never lacks them.
  void Add(std::unique_ptr<AtomicFile> file, Outcome outcome,
           std::vector<std::unique_ptr<AtomicFile>> side_cars = {});

  // Returns once every result and its name are on the disk. It is not ok if a folder's sync failed.
  [[nodiscard]] Status Finish();

 private:
  struct Pending {
    std::unique_ptr<AtomicFile> file;
    Outcome outcome;
    std::vector<std::unique_ptr<AtomicFile>> side_cars;
  };

  void Close();
  void CommitBatches();
  void Commit(std::span<Pending> batch);
  void Name(Pending& result, bool synced);
  void SyncFolders(std::span<const Pending> batch);

  const std::set<std::filesystem::path> old_folders_;
  const std::size_t threads_;
  const Done done_;
  const std::size_t largest_batch_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Pending> waiting_;
  std::size_t open_files_ = 0;  // Of those.
  bool closed_ = false;
  absl::flat_hash_set<FileIdentity> named_;

  Status folders_status_;
  std::future<void> thread_;
};

}  // namespace sluice::cli
