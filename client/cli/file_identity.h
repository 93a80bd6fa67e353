#pragma once

#include <absl/hash/hash.h>
#include <sys/stat.h>

#include <cstddef>
#include <filesystem>
#include <optional>

// What makes two paths one file, whatever their spelling, links and mounts.
namespace sluice::cli {

// A hash of the device and the inode, so that a million files take 10 MB to remember.
using FileIdentity = std::size_t;

inline FileIdentity IdentityOf(const struct stat& status) {
  return absl::HashOf(status.st_dev, status.st_ino);
}

// Follows links. Nothing where there is no such file.
inline std::optional<FileIdentity> IdentityOf(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(IdentityOf(status)) : std::nullopt;
}

// Nothing for a pipe, a terminal or a socket.
inline std::optional<FileIdentity> IdentityOfRegularFile(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return IdentityOf(status);
}

// The path without links, as far as it exists. Empty where it cannot be resolved.
inline std::filesystem::path RealPath(const std::filesystem::path& path) {
  std::error_code ignored;
  return weakly_canonical(absolute(path, ignored), ignored);
}

// The folder that holds `path`, which is never empty.
inline std::filesystem::path FolderAbove(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

// Whether two paths, which need not exist, are the same name in the same folder.
inline bool IsSameName(const std::filesystem::path& one, const std::filesystem::path& other) {
  if (one.filename() != other.filename()) return false;
  const std::optional<FileIdentity> folder = IdentityOf(FolderAbove(one));
  return folder ? folder == IdentityOf(FolderAbove(other)) : RealPath(one) == RealPath(other);
}

}  // namespace sluice::cli
