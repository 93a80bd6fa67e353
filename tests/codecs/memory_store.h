#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "codecs/pieces.h"

namespace sluice::codecs {

// A file in memory, for tests of a PieceWriter.
class MemoryStore final : public FileStore {
 public:
  void Write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    const std::scoped_lock lock(mutex_);
    std::ranges::copy(bytes, At(offset, bytes.size()));
  }
  void Read(std::uint64_t offset, std::span<std::byte> bytes) override {
    const std::scoped_lock lock(mutex_);
    std::copy_n(At(offset, bytes.size()), bytes.size(), bytes.data());
  }
  [[nodiscard]] std::unique_ptr<FileStore> Temporary() override {
    return std::make_unique<MemoryStore>();
  }

  [[nodiscard]] std::span<const std::byte> file() const { return file_; }

 private:
  std::byte* At(std::size_t offset, std::size_t count) {
    file_.resize(std::max(file_.size(), offset + count));
    return file_.data() + offset;
  }

  std::mutex mutex_;
  std::vector<std::byte> file_;
};

}  // namespace sluice::codecs
