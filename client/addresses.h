#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace sluice::client {

// What to give gRPC for one connection. Its pick_first takes the first address that answers.
struct Route {
  std::string target;
  std::string authority;  // Empty: gRPC's own choice.
  std::string preferred;  // The place's own server, as PeerAddress spells it.
};

// The servers that ClientOptions::address names. Each call looks their names up anew. Thread-safe.
class Addresses {
 public:
  // Throws kBadOption for a list with an entry that is not HOST:PORT.
  explicit Addresses(std::string text);

  [[nodiscard]] bool is_list() const { return !entries_.empty(); }
  // A name that does not resolve counts as one server, which may yet come.
  [[nodiscard]] std::size_t Count() const;

  // All the addresses, beginning with another for each `place`: a shuffle would be even only on
  // average, and round_robin knows only those that have connected. The one to `avoid` comes
  // last. Throws kUnavailable.
  [[nodiscard]] Route RouteFor(std::size_t slot, const std::string& avoid = {}) const;

 private:
  std::string text_;
  std::vector<std::string> entries_;
  std::size_t offset_;  // Random, so that many clients do not all begin with one server.
};

// 127.0.0.1:50051 or [::1]:50051, from gRPC's name for a peer.
std::string PeerAddress(const std::string& peer);

}  // namespace sluice::client
