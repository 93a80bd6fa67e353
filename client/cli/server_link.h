#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "client/cli/private_server.h"
#include "client/cli/server_choice.h"
#include "sluice/client.h"

namespace sluice::cli {

// The server that a command filters on: the named one, or else a private one.
// Make it on the main thread.
class ServerLink {
 public:
  // Reaches or starts the server, and asks for its limits. Throws kUnavailable.
  ServerLink(const ServerChoice& choice, const Options& options);

  // As Client::Start, with the choice's reconnect_timeout.
  [[nodiscard]] Job Start(Recipe recipe, JobOptions options) const;

  [[nodiscard]] const ServerInfo& info() const { return info_; }
  // A private server may have opened a GPU since. If it does not answer, the same as `info`.
  [[nodiscard]] ServerInfo LatestInfo() const;
  // One of the limits in `sluice info`, or the greatest number where the server does not say.
  [[nodiscard]] std::uint64_t Limit(std::string_view name) const;
  [[nodiscard]] std::uint64_t max_file_bytes() const { return Limit("max_file_bytes"); }
  // The threads that the server's filters and codecs share on the CPU. Zero where it does not say.
  [[nodiscard]] int threads() const;
  // The largest shared region that the server would still take. It refuses a larger one outright.
  [[nodiscard]] std::size_t free_shared_bytes() const;

 private:
  std::optional<PrivateServer> own_;
  Client client_;
  ServerInfo info_;
  std::chrono::milliseconds reconnect_timeout_;
};

// A client of the server that --server names. Warns on stderr where the token would cross a network
// in the clear.
Client ClientOf(const ServerChoice& choice);

std::chrono::milliseconds ToMilliseconds(double seconds);

// The default number of connections, and of threads that read or write images.
int UsefulThreads();

}  // namespace sluice::cli
