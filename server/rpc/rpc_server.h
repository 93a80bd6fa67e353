#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "server/pipeline/pipeline.h"

namespace sluice::server {

struct RpcConfig {
  std::vector<std::string> listen = {"127.0.0.1:50051"};
  std::size_t shared_bytes = 0;  // For all clients' regions together. Zero: none may share.
  std::string backend_reason;
  int stall_seconds = 60;
};

// Serves sluice.v1, health and reflection, from its making to its end.
class RpcServer {
 public:
  // Throws kUnavailable where an address cannot be bound.
  RpcServer(Pipeline& pipeline, const RpcConfig& config);
  // Turns health to not-serving, asks streams to move, and cancels those left after a few seconds.
  ~RpcServer();

  // As asked for, with the port that was chosen in place of port 0.
  [[nodiscard]] const std::vector<std::string>& addresses() const { return addresses_; }

 private:
  struct State;

  std::vector<std::string> addresses_;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::server
