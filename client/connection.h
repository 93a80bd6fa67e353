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

// Thrown where a server already has as many streams as it allows.
class ServerBusy : public Error {
 public:
  using Error::Error;
};

// A channel with a connection of its own.
struct Connection {
  std::unique_ptr<UnixSocket> socket;  // Null where gRPC makes the connection.
  std::shared_ptr<grpc::Channel> channel;
};

// Makes a client's connections, and holds the addresses and credentials for them. Thread-safe.
class Connector {
 public:
  // Reads the files that `options` name. Throws kBadOption.
  explicit Connector(ClientOptions options);

  [[nodiscard]] const ClientOptions& options() const { return options_; }
  [[nodiscard]] const Addresses& addresses() const { return addresses_; }

  // Makes a connection. If the server cannot be reached, the first call on it fails with the cause.
  [[nodiscard]] Connection Connect(const Route& route) const;
  // Adds the bearer token, if there is one, to a call.
  void Authorize(grpc::ClientContext& context) const;

  // Throws the error for a call that ended with `status` before its first answer: kBadRequest,
  // ServerBusy, or else kUnavailable.
  [[noreturn]] void Throw(const grpc::Status& status) const;

  // Tries call(0), call(1) and so on, a slot for each server, until one does not throw
  // kUnavailable. gRPC itself skips a server that it cannot connect to, but not one that connects
  // and then refuses.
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
  // Holding the credentials keeps gRPC initialised between connections. They are not static, as TLS
  // would then hold up the program's exit for two seconds.
  std::shared_ptr<grpc::ChannelCredentials> credentials_;
  std::string authorization_;
};

}  // namespace sluice::client
