#include "client/cli/blocks/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <map>
#include <mutex>
#include <system_error>

#include "client/cli/file_error.h"

namespace sluice::cli {
namespace {

// The system raises SIGBUS for a page past the end of a file that has shrunk, or that its disk
// cannot read. This puts zeros in the place of that mapping, so that its file fails alone.
class Mappings {
 public:
  static Mappings& All() {
    static Mappings all;
    return all;
  }

  void Add(std::span<std::byte> bytes) {
    const std::scoped_lock locked(*this);
    by_start_[bytes.data()] = {bytes.size()};
  }
  void Remove(std::span<std::byte> bytes) {
    const std::scoped_lock locked(*this);
    by_start_.erase(bytes.data());
  }
  bool IsLost(std::span<std::byte> bytes) {
    const std::scoped_lock locked(*this);
    return by_start_.at(bytes.data()).lost;
  }

  // A signal's handler cannot use a mutex. No thread touches a mapping while it holds this.
  void lock() {  // NOLINT(readability-identifier-naming): as std::scoped_lock calls it
    while (busy_.test_and_set()) {
    }
  }
  void unlock() { busy_.clear(); }  // NOLINT(readability-identifier-naming): likewise

 private:
  struct Mapping {
    std::size_t size = 0;
    bool lost = false;
  };

  Mappings() {
    struct sigaction action{};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int signal, siginfo_t* info, void* /*context*/) {
      if (All().Replace(static_cast<std::byte*>(info->si_addr))) return;
      std::ignore = std::signal(signal, SIG_DFL);
      std::ignore = std::raise(signal);
    };
    sigaction(SIGBUS, &action, nullptr);
  }

  bool Replace(std::byte* address) {
    const std::scoped_lock locked(*this);
    const auto after = by_start_.upper_bound(address);
    if (after == by_start_.begin()) return false;
    auto& [start, mapping] = *std::prev(after);
    if (address >= start + mapping.size) return false;
    mapping.lost = true;
    return mmap(start, mapping.size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
           start;
  }

  std::atomic_flag busy_;
  std::map<std::byte*, Mapping> by_start_;
};

[[noreturn]] void ThrowUnreadable(const std::string& cause) {
  throw FileError(FileFault::kUnreadable, UnreadableFile(cause).what());
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) : file_(OpenForReading(path)) {
  struct stat status{};
  void* memory = MAP_FAILED;
  if (file_.valid() && fstat(file_.get(), &status) == 0)
    memory = mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, file_.get(), 0);
  if (memory == MAP_FAILED) ThrowUnreadable(std::generic_category().message(errno));
  bytes_ = {static_cast<std::byte*>(memory), static_cast<std::size_t>(status.st_size)};
  modified_ = status.st_mtim;
  Mappings::All().Add(bytes_);
}

MappedFile::~MappedFile() {
  Mappings::All().Remove(bytes_);
  munmap(bytes_.data(), bytes_.size());
}

void MappedFile::DropPages() const { madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED); }

void MappedFile::CheckIsUnchanged() const {
  struct stat status{};
  if (fstat(file_.get(), &status) != 0) ThrowUnreadable(std::generic_category().message(errno));
  if (std::cmp_not_equal(status.st_size, bytes_.size()) ||
      status.st_mtim.tv_sec != modified_.tv_sec || status.st_mtim.tv_nsec != modified_.tv_nsec) {
    ThrowUnreadable("it changed while it was read");
  }
  if (Mappings::All().IsLost(bytes_)) ThrowUnreadable(std::generic_category().message(EIO));
}

}  // namespace sluice::cli
