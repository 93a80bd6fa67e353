#pragma once

#include <memory>

#include "server/pipeline/pipeline.h"
#include "server/rpc/config.h"

namespace sluice::server {

// Serves sluice.v1, health, reflection and metrics, from its making to its end.
class RpcServer {
 public:
  // Logs where it listens. Throws kUnavailable where an address cannot be bound, and kBadOption for
  // a wrong file.
  RpcServer(Pipeline& pipeline, const RpcConfig& config);
  // Turns health to not-serving, asks streams to move, and waits for their images. Cancels the
  // calls that are left after drain_seconds.
  ~RpcServer();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace sluice::server
