#pragma once

#include "server/pipeline/pipeline.h"
#include "server/pipeline/tally.h"
#include "server/rpc/metrics.h"

namespace sluice::server {

// What a call that filters gets from the server. The server outlives the call's end, but not
// the jobs that a cancelled call leaves behind.
struct Call {
  Pipeline& pipeline;
  Metrics& metrics;
  Tally::Mark place;  // One of --max-streams.
};

}  // namespace sluice::server
