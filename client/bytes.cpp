#include "sluice/bytes.h"

#include <utility>

namespace sluice {

Bytes::Bytes(std::vector<std::byte> bytes) {
  auto owned = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  pieces_.emplace_back(*owned);
  owner_ = std::move(owned);
}

Bytes::Bytes(std::vector<Piece> pieces, std::shared_ptr<const void> owner)
    : pieces_(std::move(pieces)), owner_(std::move(owner)) {}

std::size_t Bytes::size() const {
  std::size_t total = 0;
  for (const Piece piece : pieces_) total += piece.size();
  return total;
}

std::vector<std::byte> Bytes::ToVector() const {
  std::vector<std::byte> whole;
  whole.reserve(size());
  for (const Piece piece : pieces_) whole.insert(whole.end(), piece.begin(), piece.end());
  return whole;
}

Buffer::Buffer(std::span<std::byte> data, std::shared_ptr<const void> owner)
    : data_(data), owner_(std::move(owner)) {}

}  // namespace sluice
