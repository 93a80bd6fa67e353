#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "client/cli/private_server.h"
#include "sluice/client.h"

namespace sluice::cli {

// The server that a command filters on: the one at `address`, or where that is empty a private one.
// Make it on the main thread.
class ServerLink {
 public:
  // Throws kUnavailable, or for a recipe that a private server would refuse.
  ServerLink(const std::string& address, const Recipe& recipe);

  [[nodiscard]] const Client& client() const { return client_; }
  [[nodiscard]] const ServerInfo& info() const { return info_; }
  [[nodiscard]] std::uint64_t max_file_bytes() const;
  // The largest region that the server would still take. It refuses a larger one whole.
  [[nodiscard]] std::size_t free_shared_bytes() const;

 private:
  std::optional<PrivateServer> own_;
  Client client_;
  ServerInfo info_;
};

// For connections, and for threads that move images' bytes.
int UsefulThreads();

}  // namespace sluice::cli
