#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "client/cli/file_error.h"
#include "common/base/descriptor.h"
#include "common/formats/format_info.h"
#include "sluice/bytes.h"

// Reading and writing whole files. What the system refuses is thrown as a FileError.
namespace sluice::cli {

using Allocator = std::function<Buffer(std::size_t)>;

Buffer OnHeap(std::size_t size);

inline std::string_view AsText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Reads a regular file, and refuses a pipe or a device without blocking on it. Throws kTooLarge,
// before reading, for a file of more than `max_bytes`.
Bytes ReadFile(const std::filesystem::path& path, std::uint64_t max_bytes,
               const Allocator& allocate = OnHeap);

bool HasSameBytes(const std::filesystem::path& path, const Bytes& bytes);

// Throws kTooLarge where `size` is past `max_bytes`.
void CheckFileSize(std::uint64_t size, std::uint64_t max_bytes);

// Reads stdin to its end. Throws kTooLarge past `max_bytes`, and kUnavailable on an interrupt.
Bytes ReadStandardInput(std::uint64_t max_bytes);
void WriteStandardOutput(const Bytes& bytes);

// Up to 4 KiB. Nothing where the file cannot be read.
std::optional<std::string> StartOfFile(const std::filesystem::path& path);

// The format that a file's first bytes announce. Null where they announce none, or cannot be read.
// A gzip file counts only if it holds FITS.
const FormatInfo* FormatOfFile(const std::filesystem::path& path);
const FormatInfo* FormatOfStart(std::string_view start);
inline bool StartsAsImage(const std::filesystem::path& path) {
  return FormatOfFile(path) != nullptr;
}

// Waits until a file or folder is on the disk, or returns false with errno set.
bool SyncDescriptor(int file);

// A file that appears at its path whole or not at all. Until Commit it has no name, so that even a
// killed program leaves nothing behind. On a file system that cannot do that, such as NFS, it has a
// hidden name instead.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  ~AtomicFile();

  // Whether `path` has such a hidden name.
  static bool IsPartial(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return file_.get(); }

  // A path by which this process can open it before it has a name.
  [[nodiscard]] std::filesystem::path handle() const;

  void Write(std::span<const Bytes::Piece> pieces);
  // These two are thread-safe. The second returns the bytes that the file had there.
  void WriteAt(std::uint64_t offset, std::span<const std::byte> bytes) const;
  [[nodiscard]] std::size_t ReadAt(std::uint64_t offset, std::span<std::byte> bytes) const;
  // Returns once the file and its name are on the disk.
  void Commit();

  // The first two steps of Commit, for a caller that syncs many files and their folders at once.
  void Sync();
  void PutInPlace();

 private:
  [[nodiscard]] bool LinkAs(const std::filesystem::path& path) const;

  std::filesystem::path path_;
  std::filesystem::path partial_;  // The hidden name, while the file has it.
  Descriptor file_;
};

// One in TMPDIR, which is never to be committed.
std::unique_ptr<AtomicFile> TemporaryFile();

}  // namespace sluice::cli
