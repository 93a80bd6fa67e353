#include "client/shared_memory/shared_memory.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <format>

#include "proto/transport.h"

namespace sluice::client {
namespace {

// Connects to a server's memory socket. The descriptor is invalid where nothing listens, and every
// call on it gives up after `timeout`.
Descriptor ConnectTo(const std::string& path, std::chrono::milliseconds timeout) {
  Descriptor connection(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  const timeval limit{timeout.count() / 1000, timeout.count() % 1000 * 1000};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    setsockopt(connection.get(), SOL_SOCKET, option, &limit, sizeof limit);
  }
  const auto peer = wire::SocketAddress(path);
  if (!peer ||
      connect(connection.get(), reinterpret_cast<const sockaddr*>(&*peer), sizeof *peer) != 0) {
    connection.Close();
  }
  return connection;
}

// Passes the memfd `file` to the server. Returns its answer, which is empty where there is none.
std::string SendOffer(int connection, int file) {
  std::string offer(wire::kOffer);
  iovec part{offer.data(), offer.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof file)> control{};
  const msghdr packet{.msg_iov = &part,
                      .msg_iovlen = 1,
                      .msg_control = control.data(),
                      .msg_controllen = control.size()};
  cmsghdr* rights = CMSG_FIRSTHDR(&packet);
  *rights = {.cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), &file, sizeof file);
  if (sendmsg(connection, &packet, MSG_NOSIGNAL) < 0) return {};
  std::array<char, 256> answer{};
  const ssize_t length = TEMP_FAILURE_RETRY(recv(connection, answer.data(), answer.size(), 0));
  return {answer.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

}  // namespace

SharedMemory::SharedMemory(const ClientOptions& client, const Recipe& recipe,
                           std::size_t region_bytes)
    : socket_path_(wire::UnixPath(client.address)),
      timeout_(client.timeout),
      region_bytes_(region_bytes),
      estimator_(recipe) {}

std::shared_ptr<const Registration> SharedMemory::RegisterWith(const std::string& instance) {
  if (region_bytes_ == 0) return nullptr;
  const std::scoped_lock lock(registration_mutex_);
  if (registration_ == nullptr || registration_->instance != instance) {
    registration_ = Offer(instance);
    registered_ = registration_ != nullptr;
  }
  return registration_;
}

std::shared_ptr<const Registration> SharedMemory::Offer(const std::string& instance) {
  if (instance.empty() || !socket_path_) return nullptr;
  if (region_ == nullptr) {
    auto region = SharedRegion::Create(region_bytes_);
    if (region == nullptr) return nullptr;
    region_ = std::move(region);
  }
  Descriptor connection =
      ConnectTo(*socket_path_ + std::string(wire::kMemorySocketSuffix), timeout_);
  if (!connection.valid()) return nullptr;
  const std::string answer = SendOffer(connection.get(), region_->descriptor());
  // Another instance answers where the server has just been replaced, or is behind a proxy.
  const std::string taken = std::format("{} {} ", wire::kOfferTaken, instance);
  if (!answer.starts_with(taken)) return nullptr;
  return std::make_shared<Registration>(std::move(connection), instance,
                                        answer.substr(taken.size()));
}

Buffer SharedMemory::Allocate(std::size_t size) {
  if (registered_) {
    if (std::optional<Buffer> buffer = region_->Allocate(size)) return std::move(*buffer);
  }
  const auto memory = std::make_shared_for_overwrite<std::byte[]>(size);
  return {{memory.get(), size}, memory};
}

SharedPlaces SharedMemory::Place(const Input& input, const std::stop_token& stop) {
  SharedPlaces placed{.input_offset = region_->OffsetOf(input.bytes)};
  const std::size_t capacity = SharedRegion::Rounded(estimator_.Estimate(input));
  const std::size_t copy = placed.input_offset ? 0 : input.bytes.size();
  placed.loan = region_->Lend(capacity + copy, stop);
  if (placed.loan && copy > 0) {
    placed.input_offset = placed.loan.offset() + capacity;
    std::byte* next = &placed.loan.data()[capacity];
    for (const Bytes::Piece piece : input.bytes.pieces()) next = std::ranges::copy(piece, next).out;
  }
  if (!placed.loan) placed.loan = region_->Lend(capacity);
  if (placed.loan) placed.result_capacity = capacity;
  return placed;
}

std::optional<SharedPlaces> SharedMemory::TryPlace(const Input& input) {
  const std::optional<std::size_t> offset = region_->OffsetOf(input.bytes);
  if (!offset) return std::nullopt;
  SharedRegion::Loan loan = region_->Lend(estimator_.Estimate(input));
  if (!loan) return std::nullopt;
  const std::size_t capacity = loan.data().size();
  return SharedPlaces{offset, std::move(loan), capacity};
}

}  // namespace sluice::client
