// Preloaded into a program, this logs its syncs and the names that it gives to files, in order. A
// line of the file in SYNC_LOG is a verb and an inode. With SYNC_FAILS set, every sync fails.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace {

void Log(const char* verb, ino_t inode) {
  static const char* const path = std::getenv("SYNC_LOG");
  static const int log = path != nullptr ? open(path, O_WRONLY | O_APPEND | O_CREAT, 0600) : -1;
  dprintf(log, "%s %lu\n", verb, inode);
}

ino_t InodeOf(int file) {
  struct stat status{};
  fstat(file, &status);
  return status.st_ino;
}

ino_t InodeOf(const char* path) {
  struct stat status{};
  stat(path, &status);
  return status.st_ino;
}

int Sync(const char* verb, int file) {
  Log(verb, InodeOf(file));
  errno = EIO;
  return std::getenv("SYNC_FAILS") != nullptr ? -1 : 0;
}

template <class... Arguments>
int CallReal(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" {

int fsync(int file) { return Sync("fsync", file); }
int syncfs(int file) noexcept { return Sync("syncfs", file); }

// NOLINTNEXTLINE(readability-identifier-naming): libc's name
ssize_t writev(int file, const struct iovec* pieces, int count) {
  const int written = CallReal("writev", file, pieces, count);
  Log("write", InodeOf(file));
  return written;
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) noexcept {
  Log("name", InodeOf(from));
  return CallReal("linkat", from_folder, from, to_folder, to, flags);
}

int rename(const char* from, const char* to) noexcept {
  Log("name", InodeOf(from));
  return CallReal("rename", from, to);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
