#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>

#include "common/descriptor.h"
#include "sluice/bytes.h"

// Reading and writing whole files. What the system refuses is thrown as kBadRequest.
namespace sluice::cli {

Buffer OnHeap(std::size_t size);

// Never waits for a pipe or a device. Throws kTooLarge, before reading, past `max_bytes`.
Bytes ReadFile(const std::filesystem::path& path, std::uint64_t max_bytes,
               const std::function<Buffer(std::size_t)>& allocate = OnHeap);

// Whether the file's first bytes are those of an image. False if it cannot be read.
bool StartsAsImage(const std::filesystem::path& path);

// A file that appears at its path whole or not at all. Until Commit it has a hidden name there.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  ~AtomicFile();

  // Whether `path` has such a hidden name. A program that is killed leaves one behind.
  static bool IsPartial(const std::filesystem::path& path);

  void Write(std::span<const Bytes::Piece> pieces);
  void Commit();

 private:
  [[noreturn]] void Fail() const;

  std::filesystem::path path_;
  std::filesystem::path partial_;
  Descriptor file_;
  bool committed_ = false;
};

}  // namespace sluice::cli
