#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "server/pipeline/pipeline.h"

namespace sluice::server {

struct RpcConfig {
  std::string listen = "127.0.0.1:50051";
  std::string backend_reason;
  int stall_seconds = 60;
};

// Serves sluice.v1, health and reflection, from its making to its end.
class RpcServer {
 public:
  // Throws kUnavailable where the address cannot be bound.
  RpcServer(Pipeline& pipeline, const RpcConfig& config);
  // Turns health to not-serving, asks streams to move, and cancels those left after a few seconds.
  ~RpcServer();

  // As asked for, with the port that was chosen in place of port 0.
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  struct State;

  std::string address_;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::server
