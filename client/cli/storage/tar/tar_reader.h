#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <span>

#include "client/cli/storage/source.h"
#include "client/cli/storage/tar/tar_header.h"

struct archive;

namespace sluice::cli {

// Reads a tar, plain or gzipped, from start to end. Every method throws a FileError.
class TarReader {
 public:
  explicit TarReader(std::unique_ptr<InputStream> stream);
  TarReader(const TarReader&) = delete;
  TarReader& operator=(const TarReader&) = delete;

  // Moves on to the next member.
  std::optional<TarHeader> Next();
  // Fills `bytes` with the next of that member's.
  void Read(std::span<std::byte> bytes);

  // After the last member: whether the mark of a tar's end followed it.
  [[nodiscard]] bool has_end_mark() const;

 private:
  [[noreturn]] void Fail() const;

  const std::unique_ptr<InputStream> stream_;
  std::exception_ptr failure_;  // Of the stream.
  const std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace sluice::cli
