#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace sluice::server {

// Paths. An empty one leaves its part out.
struct AccessFiles {
  std::string certificate;
  std::string key;
  std::string client_ca;
  std::string token;
};

// gRPC's default limit, which holds for every message but those of FilterImage.
constexpr std::size_t kMessageBytes = std::size_t{4} << 20;
// What gRPC may hold for a call that is not read: a window, and a message.
constexpr std::size_t kTransportBytesOfAStream = 2 * kMessageBytes;

struct RpcConfig {
  std::vector<std::string> listen = {"127.0.0.1:50051"};
  std::string metrics_listen;  // Empty: nowhere.
  std::string request_log;     // Likewise.
  AccessFiles access;
  std::size_t shared_bytes = 0;  // For all clients' regions together. Zero: none may share.
  std::size_t unary_bytes = kMessageBytes;  // Of FilterImage's request, and of its response.
  int max_streams = 1024;
  int stall_seconds = 60;
  int drain_seconds = 25;  // Within the 30 that Kubernetes gives.
};

}  // namespace sluice::server
