#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>

#include "common/base/descriptor.h"
#include "common/formats/format_info.h"
#include "sluice/bytes.h"
#include "sluice/status.h"

// Reading and writing whole files. What the system refuses is thrown as kBadRequest.
namespace sluice::cli {

// A write failed for want of room, as the next would.
class DiskFull : public Error {
 public:
  using Error::Error;
};

Buffer OnHeap(std::size_t size);

// Never waits for a pipe or a device. Throws kTooLarge, before reading, past `max_bytes`.
Bytes ReadFile(const std::filesystem::path& path, std::uint64_t max_bytes,
               const std::function<Buffer(std::size_t)>& allocate = OnHeap);

// Up to its end, or an interrupt. Throws kTooLarge past `max_bytes`.
Bytes ReadStandardInput(std::uint64_t max_bytes);
void WriteStandardOutput(const Bytes& bytes);

// The format that a file's first bytes announce. Null where they announce none, or cannot be read.
const FormatInfo* FormatOfFile(const std::filesystem::path& path);
inline bool StartsAsImage(const std::filesystem::path& path) {
  return FormatOfFile(path) != nullptr;
}

// A file that appears at its path whole or not at all. Until Commit it has no name, so that even a
// killed program leaves nothing; or a hidden one, on a file system such as NFS that cannot do that.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  ~AtomicFile();

  // Whether `path` has such a hidden name.
  static bool IsPartial(const std::filesystem::path& path);

  void Write(std::span<const Bytes::Piece> pieces);
  void Commit();

 private:
  [[nodiscard]] bool LinkAs(const std::filesystem::path& path) const;

  std::filesystem::path path_;
  std::filesystem::path partial_;  // The hidden name, while the file has it.
  Descriptor file_;
};

}  // namespace sluice::cli
