#pragma once

#include <chrono>
#include <thread>

#include "common/base/descriptor.h"

namespace sluice::client {

// A connected Unix socket that is cut when the server stops reading it. gRPC cannot abandon a
// blocked write, even to cancel a call or to time a ping out. For TCP the kernel ends it, by
// TCP_USER_TIMEOUT; this does the same. Thread-safe.
class UnixSocket {
 public:
  // A server that runs always reads: HTTP/2 holds a client back, not a full socket.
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
