#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "client/cli/storage/sink.h"
#include "client/cli/storage/tar/tar_header.h"

struct archive;

namespace sluice::cli {

// Writes a tar in GNU's format, which keeps the bytes of any name. Without Commit, it leaves
// nothing behind. Every method throws a FileError.
class TarWriter {
 public:
  TarWriter(std::unique_ptr<OutputStream> stream, bool gzipped);
  TarWriter(const TarWriter&) = delete;
  TarWriter& operator=(const TarWriter&) = delete;
  ~TarWriter();

  // Begins a member. Write then gives as many bytes as the header says.
  void Begin(const TarHeader& header);
  void Write(std::span<const std::byte> bytes);
  // As OutputStream::Commit.
  void Commit(Outcome& outcome);

 private:
  void Gather(std::span<const std::byte> bytes);
  void Check(bool ok) const;

  const std::unique_ptr<OutputStream> stream_;
  std::vector<std::byte> gathered_;
  std::exception_ptr failure_;  // Of the stream.
  bool dropped_ = false;
  const std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace sluice::cli
