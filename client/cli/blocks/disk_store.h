#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "client/cli/files.h"
#include "codecs/pieces.h"

namespace sluice::cli {

// A result that is written in pieces, and has no name yet. It throws a FileError.
class DiskStore final : public codecs::FileStore {
 public:
  explicit DiskStore(std::unique_ptr<AtomicFile> file, bool lasts = true)
      : file_(std::move(file)), lasts_(lasts) {}

  void Write(std::uint64_t offset, std::span<const std::byte> bytes) override;
  void Read(std::uint64_t offset, std::span<std::byte> bytes) override;
  [[nodiscard]] std::unique_ptr<FileStore> Temporary() override;

  // Throws where the disk has no room for the least that the writer needs. Returns a warning where
  // it may have too little.
  [[nodiscard]] std::optional<std::string> CheckRoom(const codecs::PieceWriter& writer) const;
  [[nodiscard]] std::unique_ptr<AtomicFile> Release() { return std::move(file_); }

 private:
  std::unique_ptr<AtomicFile> file_;
  bool lasts_;
  std::atomic<std::uint64_t> written_ = 0;
};

}  // namespace sluice::cli
