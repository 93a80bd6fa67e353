#include "client/unix_socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <utility>

namespace sluice::client {

UnixSocket::UnixSocket(Descriptor socket, std::chrono::milliseconds longest_full)
    : socket_(std::move(socket)), watcher_([this, longest_full] { Watch(longest_full); }) {}

void UnixSocket::Cut() const { shutdown(socket_.get(), SHUT_RDWR); }

void UnixSocket::Watch(std::chrono::milliseconds longest_full) const {
  constexpr int kPeriodMs = 1000;
  pollfd hung_up{.fd = socket_.get()};
  pollfd writable{.fd = socket_.get(), .events = POLLOUT};
  while (poll(&hung_up, 1, kPeriodMs) <= 0) {
    if (poll(&writable, 1, static_cast<int>(longest_full.count())) == 0) Cut();
  }
}

}  // namespace sluice::client
