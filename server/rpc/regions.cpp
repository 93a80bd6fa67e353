#include "server/rpc/regions.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <format>

#include "sluice/status.h"

namespace sluice::server {
namespace {

std::string Unguessable() {
  std::array<std::uint64_t, 2> bits{};
  if (getrandom(bits.data(), sizeof bits, 0) != sizeof bits) {
    throw Error(Reason::kInternal, std::format("no random numbers: {}", std::strerror(errno)));
  }
  return std::format("{:016x}{:016x}", bits[0], bits[1]);
}

// Touching a page that a file cannot supply raises SIGBUS. That happens past its end, and in a
// hole of a huge-page file when none is left.
std::size_t SafeSize(int descriptor) {
  // Asked first, as it involves no file system that could be slow to answer.
  const int seals = fcntl(descriptor, F_GET_SEALS);
  if (seals < 0) throw Error(Reason::kBadRequest, "the descriptor is not a memfd");
  if ((seals & F_SEAL_SHRINK) == 0) throw Error(Reason::kBadRequest, "it lacks F_SEAL_SHRINK");
  struct statfs system{};
  if (fstatfs(descriptor, &system) != 0 || system.f_type != TMPFS_MAGIC) {
    throw Error(Reason::kBadRequest, "it is not in plain tmpfs; leave out MFD_HUGETLB");
  }
  struct stat file{};
  if (fstat(descriptor, &file) != 0 || file.st_size <= 0) {
    throw Error(Reason::kBadRequest, "it is empty");
  }
  return file.st_size;
}

}  // namespace

Regions::Regions(std::size_t limit_bytes)
    : limit_bytes_(limit_bytes),
      instance_(Unguessable()),
      mapped_bytes_(std::make_shared<std::atomic<std::size_t>>(0)) {}

std::string Regions::Add(int descriptor) {
  const std::size_t bytes = SafeSize(descriptor);
  std::string token = Unguessable();
  const std::scoped_lock lock(mutex_);
  if (const std::size_t left = limit_bytes_ - *mapped_bytes_; bytes > left) {
    throw Error(Reason::kTooLarge,
                std::format("it has {} bytes, and --shared-mib leaves {}", bytes, left));
  }
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) {
    throw Error(Reason::kBadRequest,
                std::format("it cannot be mapped for writing: {}", std::strerror(errno)));
  }
  *mapped_bytes_ += bytes;
  std::shared_ptr<std::byte> mapping(static_cast<std::byte*>(start),
                                     [bytes, total = mapped_bytes_](std::byte* mapped) {
                                       munmap(mapped, bytes);
                                       *total -= bytes;
                                     });
  regions_.emplace(token, std::make_shared<PinnedMemory>(std::move(mapping), bytes));
  return token;
}

void Regions::Remove(const std::string& token) {
  std::unique_lock lock(mutex_);
  const auto removed = regions_.extract(token);
  lock.unlock();  // Unpinning and unmapping are slow.
}

std::shared_ptr<PinnedMemory> Regions::Find(const std::string& token) const {
  const std::scoped_lock lock(mutex_);
  const auto found = regions_.find(token);
  if (found == regions_.end()) {
    throw Error(Reason::kBadRequest,
                "no shared region has this token: its connection is closed, or was to another "
                "server");
  }
  return found->second;
}

}  // namespace sluice::server
