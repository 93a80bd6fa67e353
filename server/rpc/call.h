#pragma once

#include <chrono>

#include "server/pipeline/gauge.h"
#include "server/pipeline/pipeline.h"
#include "server/rpc/metrics.h"
#include "sluice/v1/sluice.pb.h"

namespace sluice::server {

// What a call that filters gets from the server. The server outlives the call's end, but not
// the tasks that a cancelled call leaves behind.
struct Call {
  Pipeline& pipeline;
  Metrics& metrics;
  Gauge::Share place;  // One of --max-streams.

  // Before the steps are copied: a message can hold millions.
  void CheckStepCount(const v1::Recipe& recipe) const {
    pipeline.limits().CheckSteps(recipe.chain().steps_size());
  }
};

// A call that the service keeps watch over. Thread-safe.
class WatchedCall {
 public:
  virtual ~WatchedCall() = default;

  // The server is stopping.
  virtual void Drain() = 0;
  // Ends the call if its client has stalled for that long.
  virtual void EndIfOverdue(std::chrono::seconds stall_limit) = 0;
};

// Ends a call whose Recipient::OnLost was called. Clients send their images again after it, and its
// message is short enough to need no memory.
inline grpc::Status LostStatus() { return {grpc::UNAVAILABLE, "out of memory"}; }

}  // namespace sluice::server
