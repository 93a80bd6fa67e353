#pragma once

#include <chrono>
#include <format>

#include "common/base/extra_results.h"
#include "server/pipeline/gauge.h"
#include "server/pipeline/pipeline.h"
#include "server/rpc/call_record.h"
#include "sluice/v1/sluice.pb.h"

namespace sluice::server {

// What a call that filters gets from the server. The server outlives the call's end, but not
// the tasks that a cancelled call leaves behind.
struct Call {
  Pipeline& pipeline;
  CallRecord record;
  Gauge::Share place;  // One of --max-streams.

  // Before the steps are copied: a message can hold millions.
  void CheckStepCount(const v1::Recipe& recipe) const {
    static constexpr int kMaxReferences = 8;
    const auto check = [this](const v1::Chain& chain) {
      pipeline.limits().CheckSteps(chain.steps_size());
      for (const v1::Step& step : chain.steps()) {
        if (step.references_size() <= kMaxReferences) continue;
        throw Error(Reason::kBadStep,
                    std::format("a step has at most {} references", kMaxReferences),
                    fields::kSteps);
      }
    };
    CheckExtraResultCount(recipe.also_size());
    check(recipe.chain());
    for (const v1::ExtraResult& extra : recipe.also()) check(extra.chain());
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

}  // namespace sluice::server
