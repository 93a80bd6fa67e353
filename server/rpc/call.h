#pragma once

#include "server/pipeline/pipeline.h"
#include "server/pipeline/tally.h"
#include "server/rpc/metrics.h"
#include "sluice/v1/sluice.pb.h"

namespace sluice::server {

// What a call that filters gets from the server. The server outlives the call's end, but not
// the jobs that a cancelled call leaves behind.
struct Call {
  Pipeline& pipeline;
  Metrics& metrics;
  Tally::Mark place;  // One of --max-streams.

  // Before the steps are copied: a message can hold millions.
  void CheckStepCount(const v1::Recipe& recipe) const {
    pipeline.limits().CheckSteps(recipe.chain().steps_size());
  }
};

}  // namespace sluice::server
