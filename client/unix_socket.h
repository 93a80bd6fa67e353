#pragma once

#include <chrono>
#include <thread>

#include "common/base/descriptor.h"

namespace sluice::client {

// A connected Unix socket that is shut down when the server stops reading it. gRPC cannot abandon a
// blocked write, even to cancel a call or to time a ping out. On TCP the kernel ends such a write,
// by TCP_USER_TIMEOUT, and this class does the same for a Unix socket. Thread-safe.
class UnixSocket {
 public:
  // Cuts the socket once its buffer has been full for `longest_full`. A live server never lets that
  // happen, as it holds a client back by HTTP/2 flow control and keeps reading.
  UnixSocket(Descriptor socket, std::chrono::milliseconds longest_full);
  ~UnixSocket() { Cut(); }

  [[nodiscard]] int descriptor() const { return socket_.get(); }

  // Fails every read and write, also through a copy of the descriptor.
  void Cut() const;

 private:
  void Watch(std::chrono::milliseconds longest_full) const;

  const Descriptor socket_;
  std::jthread watcher_;
};

}  // namespace sluice::client
