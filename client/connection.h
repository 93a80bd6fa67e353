#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/security/credentials.h>

#include <cstddef>
#include <memory>
#include <string>

#include "client/addresses.h"
#include "client/unix_socket.h"
#include "sluice/client.h"

namespace sluice::client {

// A server that has all the streams that it allows.
class ServerBusy : public Error {
 public:
  using Error::Error;
};

// A channel with a connection of its own.
struct Connection {
  std::unique_ptr<UnixSocket> socket;  // Null where gRPC makes the connection.
  std::shared_ptr<grpc::Channel> channel;
};

// Where a client's calls go, and what they show to be let in. Thread-safe.
class Connector {
 public:
  // Reads the files that `options` name. Throws kBadOption.
  explicit Connector(ClientOptions options);

  [[nodiscard]] const ClientOptions& options() const { return options_; }
  [[nodiscard]] const Addresses& addresses() const { return addresses_; }

  // Where it cannot connect, the first call fails with the cause.
  [[nodiscard]] Connection Connect(const Route& route) const;
  void Authorize(grpc::ClientContext& context) const;

  // For a call that ended with `status` before it had its first answer. Throws kBadRequest,
  // ServerBusy, or else kUnavailable.
  [[noreturn]] void Throw(const grpc::Status& status) const;

  // Returns call(place) for the first place where that does not throw kUnavailable. gRPC passes
  // over a server that it cannot connect to, but not one that connects and then refuses.
  template <class Call>
  [[nodiscard]] auto OnAnyServer(const Call& call) const {
    const Clock::time_point deadline = Clock::now() + options_.timeout;
    for (std::size_t slot = 0;; ++slot) {
      try {
        return call(slot);
      } catch (const Error& error) {
        if (error.reason() != Reason::kUnavailable || Clock::now() >= deadline ||
            slot + 1 >= addresses_.Count()) {
          throw;
        }
      }
    }
  }

 private:
  ClientOptions options_;
  Addresses addresses_;
  // They also keep gRPC running between connections. Were it kept for good, TLS would hold up the
  // program's exit for two seconds.
  std::shared_ptr<grpc::ChannelCredentials> credentials_;
  std::string authorization_;
};

}  // namespace sluice::client
