#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace sluice::client {

// What gRPC needs to make one connection. Its pick_first policy takes the first address in `target`
// that answers.
struct Route {
  std::string target;
  std::string authority;  // The host name that TLS checks. Empty: gRPC chooses it.
  std::string preferred;  // The server that this slot should use, as PeerAddress spells it.
};

// The servers that ClientOptions::address names. Each call looks their names up anew. Thread-safe.
class Addresses {
 public:
  // Throws kBadOption for a list with an entry that is not HOST:PORT.
  explicit Addresses(std::string text);

  [[nodiscard]] bool is_list() const { return !entries_.empty(); }
  // The number of servers. A name that does not resolve counts as one, as it may resolve later.
  [[nodiscard]] std::size_t Count() const;

  // A route over all the servers, in which each `slot` of a job's streams has a different one
  // first. That spreads the streams evenly, which a shuffle does only on average, and round_robin
  // only over the servers that have connected. The server to `avoid` comes last. Throws
  // kUnavailable.
  [[nodiscard]] Route RouteFor(std::size_t slot, const std::string& avoid = {}) const;

 private:
  std::string text_;
  std::vector<std::string> entries_;
  std::size_t offset_;  // Random, so that many clients do not all begin with one server.
};

// Turns gRPC's name for a peer into IP:PORT, such as 127.0.0.1:50051 or [::1]:50051.
std::string PeerAddress(const std::string& peer);

}  // namespace sluice::client
