#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace sluice {

// Immutable bytes that may lie in several pieces, as they came off the network. Copies share them.
class Bytes {
 public:
  using Piece = std::span<const std::byte>;

  Bytes() = default;
  explicit Bytes(std::vector<std::byte> bytes);

  // Refers to `pieces` without copying. They must stay valid and unchanged while `owner` lives.
  // Its last reference may be dropped on any thread, even shortly after the job has ended.
  Bytes(std::vector<Piece> pieces, std::shared_ptr<const void> owner);

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }
  [[nodiscard]] const std::shared_ptr<const void>& owner() const { return owner_; }

  // A copy in one piece.
  [[nodiscard]] std::vector<std::byte> ToVector() const;

 private:
  std::vector<Piece> pieces_;
  std::shared_ptr<const void> owner_;
};

// Memory to fill and then submit. Copies share it, and it lasts as long as any of them or of their
// Bytes, even past the job that allocated it.
class Buffer {
 public:
  Buffer() = default;
  // Refers to `data`, which must stay valid while `owner` lives.
  Buffer(std::span<std::byte> data, std::shared_ptr<const void> owner);

  // The memory, which is not cleared. Leave it unchanged from Submit until that image's result.
  [[nodiscard]] std::span<std::byte> data() const { return data_; }
  // The same memory as Bytes, without a copy.
  [[nodiscard]] Bytes bytes() const { return {{data_}, owner_}; }

 private:
  std::span<std::byte> data_;
  std::shared_ptr<const void> owner_;
};

}  // namespace sluice
