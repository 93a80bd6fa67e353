#include "client/cli/storage/local/committer.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <format>
#include <map>
#include <set>
#include <system_error>
#include <utility>

#include "client/cli/fs.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

constexpr std::chrono::milliseconds kBatchPeriod{200};
// A result has no name until it is committed, so it stays open.
constexpr rlim_t kWantedDescriptors = 8192;
// Up to this many files are synced one by one. For more, syncing their whole file system is
// cheaper, though that also waits for what other programs have written.
constexpr std::size_t kFewFiles = 32;
// A file of this size is worth a write of its own, which then overlaps the wait for its batch.
constexpr off_t kEagerBytes = 128 << 10;
constexpr long kFuseType = 0x65735546;  // Older kernel headers lack FUSE_SUPER_MAGIC.

// Two batches are open at once, and the rest is left for inputs and connections.
std::size_t LargestBatch() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::max<rlim_t>(std::min(limit.rlim_cur, kWantedDescriptors) / 4, 1);
}

// Syncs file systems as a whole, each once.
class FileSystemSync {
 public:
  // False where the file needs a sync of its own, which then names any fault.
  bool Covers(int file) {
    struct stat status{};
    if (fstat(file, &status) != 0) return false;
    const auto [entry, added] = synced_.try_emplace(status.st_dev);
    // FUSE reports success without asking its daemon.
    if (struct statfs system{}; added && fstatfs(file, &system) == 0) {
      entry->second = system.f_type != kFuseType && syncfs(file) == 0;
    }
    return entry->second;
  }

 private:
  std::map<dev_t, bool> synced_;
};

}  // namespace

void AllowOpenResults() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t wanted = std::min(kWantedDescriptors, limit.rlim_max);
  limit.rlim_cur = std::max(limit.rlim_cur, wanted);
  setrlimit(RLIMIT_NOFILE, &limit);
  const Descriptor highest(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, static_cast<int>(wanted - 1)));
}

Committer::Committer(std::set<fs::path> old_folders, int threads, Done done)
    : old_folders_(std::move(old_folders)),
      threads_(threads),
      done_(std::move(done)),
      largest_batch_(LargestBatch()),
      thread_(std::async(std::launch::async, [this] { CommitBatches(); })) {}

Committer::~Committer() { Close(); }

void Committer::Add(std::unique_ptr<AtomicFile> file, Outcome outcome,
                    std::vector<std::unique_ptr<AtomicFile>> side_cars) {
  if (lseek(file->descriptor(), 0, SEEK_CUR) >= kEagerBytes) {
    sync_file_range(file->descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_ || open_files_ < largest_batch_; });
  open_files_ += 1 + side_cars.size();
  waiting_.push_back({std::move(file), std::move(outcome), std::move(side_cars)});
  if (waiting_.size() == 1 || open_files_ >= largest_batch_) changed_.notify_all();
}

Status Committer::Finish() {
  Close();
  if (thread_.valid()) thread_.get();
  return folders_status_;
}

void Committer::Close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

void Committer::CommitBatches() {
  const absl::Cleanup release_writers = [this] { Close(); };
  for (Clock::time_point due;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || !waiting_.empty(); });
    changed_.wait_until(lock, due, [&] { return closed_ || open_files_ >= largest_batch_; });
    if (waiting_.empty()) return;
    std::vector<Pending> batch = std::exchange(waiting_, {});
    open_files_ = 0;
    changed_.notify_all();
    lock.unlock();
    due = Clock::now() + kBatchPeriod;
    Commit(batch);
  }
}

void Committer::Commit(std::span<Pending> batch) {
  // Replacing a file frees its blocks, which one thread cannot do at a GPU's pace. Names that may
  // be one file go to the same thread.
  std::vector<std::vector<std::pair<Pending*, bool>>> shares(batch.size() > 1 ? threads_ : 1);
  FileSystemSync sync;
  for (Pending& result : batch) {
    const bool synced = batch.size() > kFewFiles && sync.Covers(result.file->descriptor());
    const std::size_t hash = absl::HashOf(Lower(result.file->path().filename().native()));
    shares[hash % shares.size()].emplace_back(&result, synced);
  }
  std::vector<std::future<void>> threads;
  threads.reserve(shares.size());
  for (const auto& share : shares) {
    threads.push_back(std::async(threads.empty() ? std::launch::deferred : std::launch::async, [&] {
      for (const auto& [result, synced] : share) Name(*result, synced);
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
  SyncFolders(batch);
}

void Committer::Name(Pending& result, bool synced) {
  AtomicFile& file = *result.file;
  try {
    if (!synced) file.Sync();
    const std::optional<FileIdentity> own = IdentityOfRegularFile(file.descriptor());
    struct stat old{};
    const bool replaces = lstat(file.path().c_str(), &old) == 0;
    std::unique_lock lock(mutex_);
    // As where the file system takes `A.png` and `a.png` for one name.
    if (replaces && named_.contains(IdentityOf(old))) {
      throw FileError(
          FileFault::kNameTaken,
          std::format("its result {} is already that of another input", file.path().string()));
    }
    lock.unlock();
    for (const auto& side_car : result.side_cars) {
      if (!synced) side_car->Sync();
      side_car->PutInPlace();
    }
    file.PutInPlace();
    lock.lock();
    if (own) named_.insert(*own);
  } catch (const std::exception&) {
    result.outcome.FailWithCurrentException();
  }
  done_(result.outcome);
}

void Committer::SyncFolders(std::span<const Pending> batch) {
  std::set<fs::path> folders;
  for (const Pending& result : batch) {
    // A new folder's own name lies in the folder above it.
    fs::path folder = FolderAbove(result.file->path());
    while (folders.insert(folder).second && !old_folders_.contains(folder))
      folder = FolderAbove(folder);
  }
  FileSystemSync sync;
  for (const fs::path& path : folders) {
    const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder.valid() || (folders.size() > kFewFiles && sync.Covers(folder.get()))) continue;
    if (!SyncDescriptor(folder.get())) {
      folders_status_ = {Reason::kBadRequest,
                         std::format("cannot sync the folder {}: {}", path.string(),
                                     std::generic_category().message(errno))};
    }
  }
}

}  // namespace sluice::cli
