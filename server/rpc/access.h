#pragma once

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>

#include <memory>
#include <string>

#include "server/rpc/config.h"

namespace sluice::server {

// Who may connect, and who may call. Thread-safe.
class Access {
 public:
  // Reads the files once. Throws kBadOption, naming the one that is wrong.
  explicit Access(const AccessFiles& files);

  // For a listening address. Logs a warning where that leaves it open to a network.
  [[nodiscard]] std::shared_ptr<grpc::ServerCredentials> CredentialsFor(
      const std::string& address) const;

  // OK, or UNAUTHENTICATED.
  [[nodiscard]] grpc::Status Check(const grpc::CallbackServerContext& context) const;

 private:
  std::shared_ptr<grpc::ServerCredentials> tls_;  // May be null.
  std::string token_;                             // Empty: none is needed.
};

}  // namespace sluice::server
